import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Counter',
            fields=[
                ('key', models.TextField(primary_key=True, serialize=False)),
                ('total', models.BigIntegerField()),
                ('resets_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Action',
            fields=[
                ('due_at', models.DateTimeField(editable=False, null=True)),
                ('claim', models.UUIDField(editable=False, null=True)),
                ('attempts', models.PositiveIntegerField(default=0, editable=False)),
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('state', models.TextField(choices=[('awaiting_customer', 'Waiting for the customer'), ('awaiting_approval', 'Waiting for a supervisor'), ('approved', 'Approved'), ('executing', 'Being carried out'), ('pending', 'Accepted, not yet done'), ('unknown', 'Being checked'), ('succeeded', 'Done'), ('failed', 'Failed'), ('rejected', 'Declined'), ('withdrawn', 'Withdrawn'), ('expired', 'Expired'), ('stale', 'Out of date')], default='awaiting_customer')),
                ('owner', models.BigIntegerField()),
                ('subject', models.TextField()),
                ('chain', models.UUIDField()),
                ('tool', models.TextField()),
                ('category', models.TextField(default='', help_text="The reason, from the tool's fixed list.")),
                ('amount_cents', models.BigIntegerField()),
                ('currency', models.CharField(max_length=3)),
                ('arguments', models.JSONField()),
                ('preview', models.JSONField()),
                ('plan', models.JSONField(help_text='The steps, each with its progress.')),
                ('digest', models.CharField(max_length=64)),
                ('origin', models.TextField(choices=[('model', 'Proposed by the agent'), ('staff', 'Raised by staff'), ('counter_offer', "A supervisor's counter-offer"), ('sequel', 'Follows from a request that the customer confirmed')], default='model')),
                ('request_keys', models.JSONField(default=list, help_text='Hashes of the keys under which the model asked for it.')),
                ('verdict', models.JSONField(help_text='The latest verdict of the rules, with its facts.')),
                ('approvals_needed', models.PositiveSmallIntegerField(default=0)),
                ('explanation', models.TextField(default='', help_text='Why it ended as it did. The customer reads this.')),
                ('asked_at', models.DateTimeField(default=django.utils.timezone.now, help_text='When the customer first asked.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('confirmed_at', models.DateTimeField(null=True)),
                ('decided_at', models.DateTimeField(help_text='When supervisors settled it.', null=True)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(null=True)),
                ('paused_at', models.DateTimeField(help_text='Since when a question to the customer holds the expiry.', null=True)),
                ('reopened_at', models.DateTimeField(help_text='When staff lifted its rejection.', null=True)),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='children', to='approvals.action')),
                ('raised_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='FollowUp',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField()),
                ('key', models.TextField(help_text='What it is about. One follow-up of a kind is open for each key.')),
                ('summary', models.TextField()),
                ('chain', models.UUIDField(null=True)),
                ('opened_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed_at', models.DateTimeField(null=True)),
                ('action', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='follow_ups', to='approvals.action')),
            ],
        ),
        migrations.CreateModel(
            name='Vote',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('approves', models.BooleanField()),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('action', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='votes', to='approvals.action')),
                ('voter', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='votes', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddIndex(
            model_name='action',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='action_due'),
        ),
        migrations.AddIndex(
            model_name='action',
            index=models.Index(fields=['subject'], name='action_by_subject'),
        ),
        migrations.AddIndex(
            model_name='action',
            index=models.Index(fields=['owner', 'created_at'], name='action_by_owner'),
        ),
        migrations.AddIndex(
            model_name='action',
            index=models.Index(fields=['state', 'changed_at', 'confirmed_at'], name='action_by_state'),
        ),
        migrations.AddConstraint(
            model_name='followup',
            constraint=models.UniqueConstraint(condition=models.Q(('closed_at', None)), fields=('key', 'kind'), name='one_open_follow_up'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.UniqueConstraint(fields=('action', 'voter'), name='one_vote_each'),
        ),
    ]
