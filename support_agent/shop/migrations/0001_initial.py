import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", models.TextField(null=True, unique=True)),
                ("name", models.TextField(default="")),
                ("erased_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Product",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("number", models.TextField(primary_key=True, serialize=False)),
                ("key", models.TextField(help_text="The number without case, spaces or punctuation.")),
                ("currency", models.CharField(max_length=3)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("unshipped", "Unshipped"),
                            ("shipped", "Shipped"),
                            ("delivered", "Delivered"),
                            ("cancelled", "Cancelled"),
                        ]
                    ),
                ),
                ("placed_at", models.DateTimeField()),
                ("shipped_at", models.DateTimeField(null=True)),
                ("delivered_at", models.DateTimeField(null=True)),
                (
                    "delivery_estimated",
                    models.BooleanField(default=False, help_text="The delivery date is the fulfilment date."),
                ),
                ("updated_at", models.DateTimeField(help_text="The shop's own time of its last change.", null=True)),
                (
                    "received_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When we last learned something new."
                    ),
                ),
                ("shipping_address", models.JSONField(null=True)),
                ("shipments", models.JSONField(default=list)),
                (
                    "lines",
                    models.JSONField(
                        help_text="Each carries `paid_cents`: its price with its share of discount and tax."
                    ),
                ),
                ("discount_cents", models.BigIntegerField(default=0)),
                ("tax_cents", models.BigIntegerField(default=0)),
                ("shipping_cents", models.BigIntegerField(default=0)),
                ("note", models.TextField(default="")),
                ("credited_cents", models.BigIntegerField(default=0)),
                (
                    "from_file",
                    models.BooleanField(
                        default=False, help_text="Only files have described it, so a file may correct it."
                    ),
                ),
                (
                    "cancelled_here",
                    models.BooleanField(default=False, help_text="No update from the shop undoes this."),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="shop.customer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("claim", models.UUIDField(editable=False, null=True)),
                ("attempts", models.PositiveIntegerField(default=0, editable=False)),
                ("provider", models.TextField()),
                ("reference", models.TextField()),
                ("amount_cents", models.BigIntegerField()),
                (
                    "charge_id",
                    models.TextField(default="", help_text="The provider's charge, where the reference is not it."),
                ),
                (
                    "captured_cents",
                    models.BigIntegerField(help_text="Set where the provider took less than the shop says.", null=True),
                ),
                (
                    "ours_cents",
                    models.BigIntegerField(default=0, help_text="Our refunds that are pending or have succeeded."),
                ),
                (
                    "seen_outside_cents",
                    models.BigIntegerField(default=0, help_text="Others' refunds that the provider lists."),
                ),
                (
                    "told_outside_cents",
                    models.BigIntegerField(default=0, help_text="Refunds that the shop reported beyond ours."),
                ),
                ("disputed", models.BooleanField(default=False)),
                (
                    "order",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="shop.order",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tag", models.TextField(help_text="The key of the step that made it.", null=True)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("card", "Card refund"),
                            ("manual", "Manual refund"),
                            ("credit", "Store credit"),
                            ("outside", "Refund made outside"),
                        ]
                    ),
                ),
                ("reference", models.TextField(help_text="The provider's id, or what staff noted.")),
                ("amount_cents", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("succeeded_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refunds",
                        to="approvals.action",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="refunds", to="shop.order"
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refunds",
                        to="shop.payment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Return",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="opened_return",
                        serialize=False,
                        to="approvals.action",
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[("open", "Open"), ("received", "Received"), ("closed", "Closed")], default="open"
                    ),
                ),
                ("parts", models.JSONField(help_text="What was announced and, once received, what arrived.")),
                ("address", models.TextField()),
                ("deadline", models.DateField()),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="returns", to="shop.order"
                    ),
                ),
                (
                    "refund",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="approvals.action"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Variant",
            fields=[
                ("sku", models.TextField(primary_key=True, serialize=False)),
                ("options", models.JSONField(default=dict)),
                ("unit_cents", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("available", models.BooleanField()),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="variants", to="shop.product"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["customer", "placed_at"], name="order_by_customer"),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["key"], name="order_by_key"),
        ),
        migrations.AddIndex(
            model_name="customer",
            index=models.Index(django.db.models.functions.text.Lower("name"), name="customer_by_name"),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="payment_due"),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("charge_id", ""), _negated=True), fields=["charge_id"], name="payment_by_charge"
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(fields=("order", "provider", "reference"), name="payment_once_an_order"),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("provider", "manual"), _negated=True),
                fields=("reference", "provider"),
                name="charge_pays_one_order",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(fields=["succeeded_at"], name="refund_by_success"),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("failed_at__isnull", False)), fields=["failed_at"], name="refund_by_failure"
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.UniqueConstraint(fields=("tag",), name="refund_once_a_step"),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind__in", ["card", "outside"])),
                fields=("reference",),
                name="refund_once_at_the_provider",
            ),
        ),
    ]
