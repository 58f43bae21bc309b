import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('number', models.PositiveIntegerField(primary_key=True, serialize=False)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('public_key', models.TextField()),
                ('previous', models.TextField(help_text='The digest of the seal before.')),
                ('heads', models.TextField(help_text='JSON as text: [chain, length, hash] for each chain.')),
                ('covered', models.BigIntegerField(help_text='How many entries are sealed once this seal is made.')),
                ('restart', models.TextField(default='', help_text='What had stopped the sealing, if an operator made it go on here.')),
                ('signature', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Chain',
            fields=[
                ('key', models.UUIDField(primary_key=True, serialize=False)),
                ('length', models.PositiveIntegerField()),
                ('head', models.BinaryField()),
                ('sealed_length', models.PositiveIntegerField(db_default=0)),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('length__gt', models.F('sealed_length'))), fields=['key'], name='chain_unsealed')],
            },
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('chain', models.UUIDField()),
                ('seq', models.PositiveIntegerField()),
                ('at', models.DateTimeField()),
                ('kind', models.TextField()),
                ('actor', models.TextField()),
                ('owner', models.BigIntegerField(help_text='Whose content this is, for erasure.', null=True)),
                ('subject', models.TextField(default='', help_text='What it concerns, such as an order number.')),
                ('action', models.UUIDField(null=True)),
                ('tool', models.TextField(default='')),
                ('outcome', models.TextField(default='')),
                ('data', models.TextField(help_text='What stays for good. Nothing personal goes here.')),
                ('content', models.TextField(help_text='What can be erased.', null=True)),
                ('salt', models.BinaryField(null=True)),
                ('content_digest', models.BinaryField()),
                ('hash', models.BinaryField()),
            ],
            options={
                'verbose_name_plural': 'entries',
                'indexes': [models.Index(fields=['at'], name='entry_by_time'), models.Index(fields=['owner', 'at'], name='entry_by_owner'), models.Index(condition=models.Q(('subject__gt', '')), fields=['subject'], name='entry_by_subject'), models.Index(models.Func('kind', 'outcome', 'tool', 'actor', arg_joiner=" || '|' || ", template='(%(expressions)s)'), models.F('at'), name='entry_by_facet'), models.Index(condition=models.Q(('action__isnull', False)), fields=['action'], name='entry_by_action')],
                'constraints': [models.UniqueConstraint(fields=('chain', 'seq'), name='entry_place_in_chain')],
            },
        ),
        migrations.CreateModel(
            name='Verification',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(editable=False, null=True)),
                ('claim', models.UUIDField(editable=False, null=True)),
                ('attempts', models.PositiveIntegerField(default=0, editable=False)),
                ('actor', models.TextField()),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('running', models.BooleanField(default=True)),
                ('percent', models.PositiveSmallIntegerField(default=0)),
                ('report', models.JSONField(null=True)),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('running', True)), fields=('running',), name='one_verification_at_a_time')],
            },
        ),
    ]
