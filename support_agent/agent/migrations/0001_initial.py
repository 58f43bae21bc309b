import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('shop', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Prompt',
            fields=[
                ('digest', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('system', models.TextField()),
                ('tools', models.TextField(help_text='JSON as text, because the prompt cache depends on its exact order.')),
            ],
        ),
        migrations.CreateModel(
            name='Conversation',
            fields=[
                ('due_at', models.DateTimeField(editable=False, null=True)),
                ('claim', models.UUIDField(editable=False, null=True)),
                ('attempts', models.PositiveIntegerField(default=0, editable=False)),
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('is_guest', models.BooleanField(default=False)),
                ('answered_seq', models.PositiveIntegerField(default=0, help_text='The last entry that a finished turn saw.')),
                ('read_seq', models.PositiveIntegerField(default=0, help_text='The last entry that the customer had on screen.')),
                ('customer_messages', models.PositiveIntegerField(default=0)),
                ('awaits_answer', models.BooleanField(default=False, help_text='Staff have asked the customer a question.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('customer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='conversations', to='shop.customer')),
                ('taken_over_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('prompt', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, to='agent.prompt')),
            ],
        ),
        migrations.CreateModel(
            name='Photo',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('jpeg', models.BinaryField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('conversation', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='photos', to='agent.conversation')),
            ],
        ),
        migrations.AddIndex(
            model_name='conversation',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='conversation_due'),
        ),
    ]
