from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Recheck',
            fields=[
                ('due_at', models.DateTimeField(editable=False, null=True)),
                ('claim', models.UUIDField(editable=False, null=True)),
                ('attempts', models.PositiveIntegerField(default=0, editable=False)),
                ('id', models.PositiveIntegerField(help_text="The policy's version.", primary_key=True, serialize=False)),
            ],
            options={
                'abstract': False,
            },
        ),
    ]
