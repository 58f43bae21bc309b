"""Replays one task in an empty shop. Expected values are computed from the data, with none of the product's code."""

from collections import Counter
from dataclasses import dataclass

from tests.support.database import empty_database
from tests.support.harness import Harness, assert_ok, build_line
from tests.support.model import build_tool_use

ORDER_STATUSES = {"pending": "unshipped", "processed": "shipped"}
ADDRESS_FIELDS = {"line1": "address1", "line2": "address2", "city": "city", "region": "state", "postal_code": "zip"}
RETURN_WRITES = ("return_delivered_order_items", "exchange_delivered_order_items")
ORDER_WRITES = (*RETURN_WRITES, "cancel_pending_order", "modify_pending_order_address", "modify_pending_order_items")


@dataclass
class OrderState:
    status: str
    address: dict
    # A unit is its SKU and its price.
    units: Counter
    refunded_cents: int = 0


def to_cents(dollars):
    return round(dollars * 100)


def map_address(source):
    return {"name": "Customer", "country": "US"} | {
        field_name: source[name] for field_name, name in ADDRESS_FIELDS.items()
    }


def replay_task(task, data, model, provider, endpoint):
    """Yields each write's name with its failure message, which is empty on success."""
    empty_database()
    model.reset()
    harness, posted, expected = Harness(model, provider, endpoint), {}, {}
    prices = {
        sku: to_cents(variant["price"])
        for product in data["products"].values()
        for sku, variant in product["variants"].items()
    }
    assert_ok(harness.shop.post("/products", [map_product(product) for product in data["products"].values()]))
    for write in (action for action in task["evaluation_criteria"]["actions"] if action["name"] in ORDER_WRITES):
        name, arguments, number = write["name"], write["arguments"], write["arguments"]["order_id"]
        if number not in posted:
            posted[number], expected[number] = post_order(harness, data, data["orders"][number])
        call, amount = translate_write(name, arguments, expected[number], prices)
        try:
            action = harness.start_chat(posted[number]).propose_and_confirm(call)
            assert action["amount_cents"] == amount, f"priced at {action['amount_cents']}, not {amount}"
            assert harness.approve_and_execute(action) == "succeeded", f"ended {harness.get_state(action)}"
            assert endpoint.applied_changes[action["id"]]["amount_cents"] == amount, "the shop was told another amount"
            if name in RETURN_WRITES:
                refund = assert_ok(harness.shop.post(f"/returns/{action['id']}/receive"))
                assert harness.approve_and_execute(refund) == "succeeded"
            actual = read_order_state(harness, posted[number])
            assert actual == expected[number], f"{actual} is not {expected[number]}"
        except AssertionError as error:
            yield name, str(error) or "a step was refused"
        else:
            yield name, ""


def map_product(product):
    variants = [
        {
            "sku": sku,
            "options": variant["options"],
            "unit_cents": to_cents(variant["price"]),
            "currency": "USD",
            "available": variant["available"],
        }
        for sku, variant in product["variants"].items()
    ]
    return {"id": product["product_id"], "name": product["name"], "variants": variants}


def post_order(harness, data, order):
    units = Counter((entry["item_id"], to_cents(entry["price"])) for entry in order["items"])
    status, address = ORDER_STATUSES.get(order["status"], order["status"]), map_address(order["address"])
    posted = harness.create_order(
        *(build_line(sku, price, quantity) for (sku, price), quantity in units.items()),
        number=order["order_id"],
        email=data["users"][order["user_id"]]["email"],
        status=status,
        shipping_address=address,
        charges=[
            to_cents(entry["amount"]) for entry in order["payment_history"] if entry["transaction_type"] == "payment"
        ],
    )
    return posted, OrderState(status, address, units)


def translate_write(name, arguments, expected, prices):
    """Returns the equivalent tool call and its expected `amount_cents`, and applies the write to `expected`."""
    number, unit_prices = arguments["order_id"], dict(list(expected.units))
    if name == "modify_pending_order_address":
        expected.address = map_address(arguments)
        return build_tool_use("change_address", order_id=number, address=expected.address), 0
    if name == "cancel_pending_order":
        expected.status, amount = "cancelled", sum(price for _, price in expected.units.elements())
        call = build_tool_use("cancel_order", order_id=number, reason=arguments["reason"].replace(" ", "_"))
    elif name == "return_delivered_order_items":
        amount = sum(unit_prices[sku] for sku in arguments["item_ids"])
        call = build_tool_use(
            "return_items", order_id=number, items=[{"sku": sku, "quantity": 1} for sku in arguments["item_ids"]]
        )
    else:
        swaps = list(zip(arguments["item_ids"], arguments["new_item_ids"], strict=True))
        amount = sum(unit_prices[old] - prices[new] for old, new in swaps)
        call = build_tool_use(
            "exchange_items", order_id=number, swaps=[{"sku": old, "new_sku": new, "quantity": 1} for old, new in swaps]
        )
        if name == "modify_pending_order_items":
            expected.units -= Counter((old, unit_prices[old]) for old, _ in swaps)
            expected.units += Counter((new, prices[new]) for _, new in swaps)
    expected.refunded_cents += max(amount, 0)
    return call, amount


def read_order_state(harness, posted):
    order, units = harness.get_order(posted), Counter()
    for line in order["lines"]:
        units[line["sku"], line["unit_cents"]] += line["quantity"]
    return OrderState(order["status"], order["shipping_address"], units, sum(harness.get_refunded_amounts(posted)))
