"""Mutation resolvers, with the `userErrors` that Shopify documents. Names and parameters are the schema's."""

from decimal import Decimal

from tests.integrations.shopify.fake.execution import build_connection
from tests.integrations.shopify.fake.records import REGIONS, build_address, generate_id, get_amount


class UserError(Exception):
    def __init__(self, message, *field):
        self.error = {"message": message, "field": list(field) or None}


def require_condition(condition, message, *field):
    if not condition:
        raise UserError(message, *field)


def get_by_id(records, id):
    return next(record for record in records if record["id"] == id)


def sum_amounts(transactions):
    return sum(get_amount(transaction["amountSet"]) for transaction in transactions)


def refundCreate(store, input):
    order = store.orders[input["orderId"]]
    require_condition(input.get("currency") == order.currency, "Currency must be the presentment currency", "currency")
    [payout] = input["transactions"] or [method["storeCreditRefund"]["amount"] for method in input["refundMethods"]]
    assert isinstance(payout["amount"], str)
    amount = Decimal(payout["amount"])
    parent = payout.get("parentId") and get_by_id(order["transactions"], payout["parentId"])
    if parent:
        is_valid_parent = parent["kind"] in ("SALE", "CAPTURE") and payout["gateway"] == parent["gateway"]
        require_condition(is_valid_parent, "Invalid parent")
    else:
        can_receive_credit = order["customer"] and payout["currencyCode"] == order.currency
        require_condition(can_receive_credit, "Store credit needs a customer")
    payments = [transaction for transaction in order["transactions"] if transaction["kind"] in ("SALE", "CAPTURE")]
    refundable = sum_amounts(payments) - sum_amounts(order.get_refund_transactions())
    if parent:
        refundable = min(refundable, sum_amounts([parent]) - sum_amounts(order.get_refund_transactions(parent)))
    is_within_balance = 0 < amount <= refundable
    require_condition(is_within_balance, "Refund amount is greater than the net payment received", "transactions")
    if store.refund_status is None:
        return {"refund": order.add_refund("0", note=input["note"])}
    refund = order.add_refund(amount, parent, note=input["note"], to_credit=not parent, status=store.refund_status)
    return {"refund": refund}


def orderCancel(store, orderId, refundMethod, restock, **_):
    order = store.orders[orderId]
    require_condition(not order["cancelledAt"], "Cannot cancel an order that has already been canceled", "orderId")
    require_condition(not order["fulfillments"], "Cannot cancel an order that has outstanding fulfillments", "orderId")

    def run_job():
        order.mark_cancelled()
        if refundMethod["originalPaymentMethodsRefund"]:
            order.add_refund(order.compute_total())

    store.jobs.append(job := {"id": generate_id("Job"), "done": False, "run": run_job})
    return {"job": job}


def orderUpdate(store, input):
    order, address = store.orders[input["id"]], input["shippingAddress"]
    is_known_region = address.get("provinceCode") in REGIONS or address.get("province") in REGIONS.values()
    is_valid_region = is_known_region or address["countryCode"] != "US"
    require_condition(is_valid_region, f"No state in {address['city']}", "shippingAddress", "province")
    order["shippingAddress"] = build_address(address)
    order.mark_updated()
    return {}


def fulfillmentOrderHold(store, id, fulfillmentHold):
    order, fulfillment_order = store.find_order_record("fulfillment_orders", id)
    require_condition(fulfillment_order["status"] in ("OPEN", "ON_HOLD"), "The fulfillment order cannot be held", "id")
    handles = [hold["handle"] for hold in fulfillment_order["fulfillmentHolds"] if hold["heldByRequestingApp"]]
    require_condition(fulfillmentHold["handle"] not in handles, "The handle is already in use", "handle")
    order.add_hold(fulfillment_order, fulfillmentHold["handle"], by_this_app=True)
    return {}


def fulfillmentOrderReleaseHold(store, id, holdIds=None):
    _, fulfillment_order = store.find_order_record("fulfillment_orders", id)
    fulfillment_order["fulfillmentHolds"] = [
        hold for hold in fulfillment_order["fulfillmentHolds"] if holdIds and hold["id"] not in holdIds
    ]
    fulfillment_order["status"] = "ON_HOLD" if fulfillment_order["fulfillmentHolds"] else "OPEN"
    return {}


def returnCreate(store, returnInput):
    order, lines = store.orders[returnInput["orderId"]], []
    for requested in returnInput["returnLineItems"]:
        items = [item for fulfillment in order["fulfillments"] for item in fulfillment["items"]]
        item = get_by_id(items, requested["fulfillmentLineItemId"])
        require_condition(
            0 < requested["quantity"] <= order.count_returnable_units(item), "Return line item has an invalid quantity"
        )
        generated_fields = {
            "__typename": "ReturnLineItem",
            "id": generate_id("ReturnLineItem"),
            "fulfillmentLineItem": item,
        }
        lines.append(requested | generated_fields | {"processedQuantity": 0})
    shopify_return = {
        "id": generate_id("Return"),
        "status": "OPEN",
        "lines": lines,
        "returnLineItems": build_connection(lines),
    }
    order.returns.append(shopify_return)
    order.mark_updated()
    return {"return": shopify_return}


def returnProcess(store, input):
    order, shopify_return = store.find_order_record("returns", input["returnId"])
    assert "financialTransfer" not in input
    require_condition(shopify_return["status"] == "OPEN", "The return is not open")
    for received in input["returnLineItems"]:
        line = get_by_id(shopify_return["lines"], received["id"])
        require_condition(line["processedQuantity"] + received["quantity"] <= line["quantity"], "Quantity is too high")
        line["processedQuantity"] += received["quantity"]
        line["fulfillmentLineItem"]["lineItem"]["currentQuantity"] -= received["quantity"]
    if all(line["processedQuantity"] == line["quantity"] for line in shopify_return["lines"]):
        shopify_return["status"] = "CLOSED"
    order.mark_updated()
    return {"return": shopify_return}


def returnClose(store, id):
    _, shopify_return = store.find_order_record("returns", id)
    require_condition(shopify_return["status"] == "OPEN", "The return is not open")
    shopify_return["status"] = "CLOSED"
    return {}


def returnCancel(store, id, **_):
    _, shopify_return = store.find_order_record("returns", id)
    is_unprocessed = shopify_return["status"] == "OPEN" and not any(
        line["processedQuantity"] for line in shopify_return["lines"]
    )
    require_condition(is_unprocessed, "Work has been done on the return")
    shopify_return["status"] = "CANCELED"
    return {}


def webhookSubscriptionCreate(store, topic, webhookSubscription):
    existing = [(subscription["topic"], subscription["uri"]) for subscription in store.subscriptions]
    require_condition(
        (topic, webhookSubscription["uri"]) not in existing, "Address for this topic has already been taken"
    )
    store.subscriptions.append({"id": generate_id("WebhookSubscription"), "topic": topic, **webhookSubscription})
    return {}


def webhookSubscriptionUpdate(store, id, webhookSubscription):
    get_by_id(store.subscriptions, id).update(webhookSubscription)
    return {}


MUTATIONS = [
    refundCreate,
    orderCancel,
    orderUpdate,
    fulfillmentOrderHold,
    fulfillmentOrderReleaseHold,
    returnCreate,
    returnProcess,
    returnClose,
    returnCancel,
    webhookSubscriptionCreate,
    webhookSubscriptionUpdate,
]
