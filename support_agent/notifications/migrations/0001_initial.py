import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Progress',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('last_id', models.BigIntegerField(default=0)),
                ('gaps', models.JSONField(default=list, help_text='Each is its first id, its last id, and when it was noticed.')),
                ('moves', models.BigIntegerField(default=0)),
                ('moved_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Reminder',
            fields=[
                ('action', models.UUIDField(primary_key=True, serialize=False)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Outbox',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(editable=False, null=True)),
                ('claim', models.UUIDField(editable=False, null=True)),
                ('attempts', models.PositiveIntegerField(default=0, editable=False)),
                ('channel', models.TextField(choices=[('slack', 'Slack'), ('staff', 'Staff'), ('customer', 'Customer')])),
                ('recipient', models.TextField(help_text='The id of a user or of a conversation. Slack has none.')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='outbox_due')],
                'constraints': [models.UniqueConstraint(fields=('channel', 'recipient'), name='one_outbox_each')],
            },
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('waiting', 'Waiting'), ('expiring', 'Expiring'), ('follow_up', 'Follow Up'), ('unread', 'Unread')])),
                ('about', models.TextField()),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('outbox', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='notices', to='notices.outbox')),
            ],
            options={
                'indexes': [models.Index(fields=['outbox', 'id'], name='notice_by_outbox')],
            },
        ),
    ]
