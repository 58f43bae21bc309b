import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Counted',
            fields=[
                ('key', models.TextField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name='Day',
            fields=[
                ('date', models.DateField(primary_key=True, serialize=False)),
                ('totals', models.JSONField(help_text='By measure; see measures.py.')),
            ],
        ),
        migrations.CreateModel(
            name='Progress',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('last_id', models.BigIntegerField(default=0)),
                ('gaps', models.JSONField(default=list, help_text='Each is its first id, its last id, and when it was noticed.')),
                ('moves', models.BigIntegerField(default=0)),
                ('moved_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('time_zone', models.TextField(help_text='The zone whose days were counted.')),
            ],
            options={
                'abstract': False,
            },
        ),
    ]
