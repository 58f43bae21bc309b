"""Idempotent upserts of orders and products from the API, a file or a connector."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db import IntegrityError, transaction

from approvals.db import sql
from approvals.journal.services import journal_savepoint, journal_transaction
from approvals.models import Action
from approvals.services.proposals import recheck_action
from approvals.states import IN_PROGRESS_STATES, UNSENT_STATES, State
from support_agent.shop.exceptions import UpsertError
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import MANUAL_PROVIDER, Customer, Order, Payment, Product, Variant
from support_agent.shop.pricing import price_lines
from support_agent.shop.references import normalize_order_number
from support_agent.shop.schemas import OrderData, ProductData
from support_agent.shop.services.order_updates import is_outdated_update, update_order
from support_agent.shop.services.payment_updates import build_new_payment

MAX_INSERT_RETRIES = 3


def upsert_orders(batch: Sequence[OrderData], *, from_file: bool = False) -> Counter[str]:
    """Saves `batch` atomically. Returns the counts of `created`, `updated` and `unchanged` orders."""
    _reject_duplicates("Order", (data.number for data in batch))
    with journal_transaction():
        for _ in range(MAX_INSERT_RETRIES):
            try:
                with journal_savepoint():
                    return _save_orders(batch, from_file)
            except IntegrityError:  # a concurrent writer inserted one of the rows, so the retry updates it
                continue
        return _save_orders(batch, from_file)


def validate_orders(batch: Sequence[OrderData]) -> None:
    """Raises `UpsertError` if a currency or a payment in `batch` conflicts with a stored order. Takes no lock."""
    stored_orders = Order.objects.filter(pk__in=[data.number for data in batch])
    _reject_conflicts(batch, dict(stored_orders.values_list("number", "currency")))


def recheck_unsent_actions(numbers: Collection[str]) -> None:
    for action in Action.objects.filter(subject__in=numbers, state__in=UNSENT_STATES).order_by("created_at"):
        recheck_action(action)


@transaction.atomic
def upsert_products(batch: Sequence[ProductData]) -> None:
    _reject_duplicates("Product", (data.id for data in batch))
    _reject_duplicates("SKU", (variant.sku for data in batch for variant in data.variants))
    batch = sorted(batch, key=lambda data: data.id)  # so that two batches lock their rows in the same order
    products = [Product(id=data.id, name=data.name) for data in batch]
    variants = [Variant(product_id=data.id, **variant.model_dump()) for data in batch for variant in data.variants]
    Product.objects.bulk_create(products, update_conflicts=True, unique_fields=["id"], update_fields=["name"])
    # A discontinued variant keeps its row, so that a customer who bought it can still exchange it.
    Variant.objects.filter(product__in=products).update(available=False)
    fields = ["product", "options", "unit_cents", "currency", "available"]
    Variant.objects.bulk_create(variants, update_conflicts=True, unique_fields=["sku"], update_fields=fields)


def _save_orders(batch: Sequence[OrderData], from_file: bool) -> Counter[str]:
    ledgers = _lock_ledgers([data.number for data in batch])
    orders = {number: ledger.order for number, ledger in ledgers.items()}
    _reject_conflicts(batch, {number: order.currency for number, order in orders.items()})
    updates = [data for data in batch if not (data.number in orders and is_outdated_update(data, orders[data.number]))]
    erased_numbers = {number for number, order in orders.items() if order.customer and order.customer.erased_at}
    unerased_updates = [data for data in updates if data.number not in erased_numbers]
    customer_ids = _upsert_customers(unerased_updates, overwrite_names=not from_file)

    new_orders, new_payments, updated_numbers = [], [], []
    for data in sorted(updates, key=lambda data: data.number):
        values = _build_field_values(data, customer_ids.get(data.customer.email))
        if data.number not in orders:
            key = normalize_order_number(data.number)
            new_orders.append(Order(number=data.number, key=key, from_file=from_file, **values))
            new_payments += [build_new_payment(data.number, payment) for payment in data.payments]
        elif update_order(ledgers[data.number], data, values, from_file=from_file):
            updated_numbers.append(data.number)
    for rows in (new_orders, new_payments):
        if rows:
            sql.insert_rows(rows)
    recheck_unsent_actions(updated_numbers)
    unchanged_count = len(batch) - len(new_orders) - len(updated_numbers)
    return Counter(created=len(new_orders), updated=len(updated_numbers), unchanged=unchanged_count)


def _lock_ledgers(numbers: list[str]) -> dict[str, Ledger]:
    locked_orders = Order.objects.filter(pk__in=numbers).select_for_update(no_key=True).order_by("number")
    orders = {order.pk: order for order in locked_orders.prefetch_related("customer")}
    payments, actions = defaultdict(list), defaultdict(list)
    for payment in Payment.objects.filter(order__in=list(orders)).order_by("id"):
        payments[payment.order_id].append(payment)
    for action in Action.objects.filter(subject__in=list(orders), state__in=IN_PROGRESS_STATES | {State.SUCCEEDED}):
        actions[action.subject].append(action)
    return {number: Ledger(order, payments[number], actions[number]) for number, order in orders.items()}


def _reject_duplicates(label: str, identifiers: Iterable[str]) -> None:
    if duplicates := [identifier for identifier, count in Counter(identifiers).items() if count > 1]:
        raise UpsertError(f"{label} {duplicates[0]} appears twice.", duplicates[0])


def _reject_conflicts(batch: Sequence[OrderData], stored_currencies: Mapping[str, str]) -> None:
    for data in batch:
        if (currency := stored_currencies.get(data.number, data.currency)) != data.currency:
            raise UpsertError(f"Order {data.number} is in {currency}, and its currency cannot change.", data.number)
    # A charge that belonged to two orders would be counted twice.
    incoming_charges = [
        (payment.provider, payment.reference, data.number)
        for data in batch
        for payment in data.payments
        if payment.provider != MANUAL_PROVIDER
    ]
    references = {reference for _, reference, _ in incoming_charges}
    stored_payments = Payment.objects.filter(reference__in=references).exclude(provider=MANUAL_PROVIDER)
    stored_charges = stored_payments.values_list("provider", "reference", "order")
    owners: dict[tuple[str, str], str] = {}
    for provider, reference, number in [*stored_charges, *incoming_charges]:
        if (owner := owners.setdefault((provider, reference), number)) != number:
            raise UpsertError(f"Payment {reference} of order {number} already belongs to order {owner}.", number)


def _upsert_customers(batch: Sequence[OrderData], *, overwrite_names: bool) -> dict[str, int]:
    """Returns the customer ids by email. Without `overwrite_names`, only a blank stored name is replaced."""
    names = {data.customer.email: data.customer.name for data in batch if data.customer.email}
    rows = Customer.objects.filter(email__in=names).values_list("email", "pk", "name")
    stored = {str(email): (pk, name) for email, pk, name in rows}

    def is_new_or_renamed(email: str) -> bool:
        if email not in stored:
            return True
        _, stored_name = stored[email]
        return names[email] not in ("", stored_name) and (overwrite_names or not stored_name)

    customers = [Customer(email=email, name=names[email]) for email in sorted(filter(is_new_or_renamed, names))]
    Customer.objects.bulk_create(customers, update_conflicts=True, unique_fields=["email"], update_fields=["name"])
    stored_ids = {email: pk for email, (pk, _) in stored.items()}
    return stored_ids | {str(customer.email): customer.pk for customer in customers}


def _build_field_values(data: OrderData, customer_id: int | None) -> dict[str, Any]:
    values = data.model_dump(exclude={"number", "customer", "payments", "hold", "shipments"})
    values["customer_id"] = customer_id
    values["shipments"] = [shipment.model_dump(mode="json", exclude_none=True) for shipment in data.shipments]
    values["lines"] = price_lines(values["lines"], data.discount_cents, data.tax_cents, data.currency)
    return values
