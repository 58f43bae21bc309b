"""Builders for the store's records. `FakeOrder`'s methods simulate changes by staff, carriers and banks."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

from tests.integrations.shopify.fake.execution import build_connection

ID_SEQUENCE = count(7_000_000_000_001)
# `shopMoney` per unit of `presentmentMoney`. It is not 1, so that reading the wrong one fails a test.
EXCHANGE_RATE = Decimal("1.25")
DEFAULT_ADDRESS = {
    "firstName": "Ada",
    "lastName": "Byron",
    "company": "Engines Ltd",
    "address1": "12 Mill Lane",
    "city": "Albany",
    "zip": "12207",
    "provinceCode": "NY",
    "countryCode": "US",
    "phone": "+15185550100",
}
REGIONS = {"NY": "New York", "CA": "California"}


def generate_id(kind):
    return f"gid://shopify/{kind}/{next(ID_SEQUENCE)}"


def get_numeric_id(record):
    return int(record["id"].rpartition("/")[2])


def build_timestamp(days_ago=0):
    return f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"


def build_money_bag(amount):
    amount = Decimal(amount)
    return {"presentmentMoney": {"amount": str(amount)}, "shopMoney": {"amount": str(amount * EXCHANGE_RATE)}}


def get_amount(money_bag):
    return Decimal(money_bag["presentmentMoney"]["amount"])


def build_address(address_input):
    """Normalizes a `MailingAddressInput` as Shopify does."""
    codes_by_name = {name: code for code, name in REGIONS.items()}
    province_code = address_input.get("provinceCode") or codes_by_name.get(address_input.get("province"))
    return address_input | {
        "name": f"{address_input['firstName']} {address_input['lastName']}".strip(),
        "zip": address_input["zip"].upper(),
        "provinceCode": province_code,
        "province": REGIONS.get(province_code),
        "countryCodeV2": address_input["countryCode"],
    }


def build_line_item(sku, price, quantity=1, *, discount="0", tax="0", tags=(), **fields):
    return {
        "id": generate_id("LineItem"),
        "sku": sku,
        "name": (sku or "item").capitalize(),
        "quantity": quantity,
        "currentQuantity": quantity,
        "isGiftCard": False,
        "variant": {"id": generate_id("ProductVariant")},
        "product": {"tags": list(tags)},
        "originalUnitPriceSet": build_money_bag(price),
        "discountAllocations": [{"allocatedAmountSet": build_money_bag(discount)}],
        "taxLines": [{"priceSet": build_money_bag(tax)}],
        **fields,
    }


def build_variant(sku, price="20.00", size="M"):
    return {
        "id": generate_id("ProductVariant"),
        "sku": sku,
        "price": price,
        "availableForSale": True,
        "selectedOptions": [{"name": "Size", "value": size}],
    }


class FakeOrder(dict):
    def __init__(self, lines, *, shipping="0", days_ago=0, currency="USD", **fields):
        self.lines = lines
        self.shipping = Decimal(shipping)
        self.currency = currency
        self.returns = []
        self.fulfillment_orders = []
        super().__init__(
            id=generate_id("Order"),
            processedAt=build_timestamp(days_ago),
            updatedAt=build_timestamp(days_ago),
            cancelledAt=None,
            presentmentCurrencyCode=currency,
            taxesIncluded=False,
            customer={"firstName": "Ada", "lastName": "Byron"},
            shippingAddress=build_address(DEFAULT_ADDRESS),
            totalPriceSet=lambda _: build_money_bag(self.compute_total()),
            currentTotalPriceSet=lambda _: build_money_bag(self.compute_total("currentQuantity")),
            displayFulfillmentStatus=lambda _: self.get_fulfillment_status(),
            lineItems=build_connection(lines),
            fulfillmentOrders=build_connection(self.fulfillment_orders),
            returns=build_connection(self.returns),
            **{name: [] for name in ("transactions", "refunds", "fulfillments", "disputes")},
        )
        self.update(name=f"#{get_numeric_id(self) % 1_000_000}", email=f"ada{get_numeric_id(self)}@example.org")
        self.update(fields)
        self.add_location()

    def mark_updated(self):
        self["updatedAt"] = max(self["updatedAt"], build_timestamp())

    def compute_total(self, quantity_field="quantity"):
        def compute_line_total(line):
            tax = 0 if self["taxesIncluded"] else get_amount(line["taxLines"][0]["priceSet"])
            discount = get_amount(line["discountAllocations"][0]["allocatedAmountSet"])
            unit_total = get_amount(line["originalUnitPriceSet"]) + (tax - discount) / line["quantity"]
            return unit_total * line[quantity_field]

        return round(self.shipping + sum(map(compute_line_total, self.lines)), 2)

    def get_fulfillment_status(self):
        shipped_count = sum(item["quantity"] for fulfillment in self["fulfillments"] for item in fulfillment["items"])
        if not shipped_count:
            return "ON_HOLD" if self.hold_owners else "UNFULFILLED"
        ordered_count = sum(line["currentQuantity"] for line in self.lines)
        return "FULFILLED" if shipped_count >= ordered_count else "PARTIALLY_FULFILLED"

    def add_location(self):
        fulfillment_order = {
            "id": generate_id("FulfillmentOrder"),
            "status": "OPEN",
            "requestStatus": "UNSUBMITTED",
            "fulfillmentHolds": [],
        }
        self.fulfillment_orders.append(fulfillment_order)

    def add_hold(self, fulfillment_order, handle, *, by_this_app):
        hold = {"id": generate_id("FulfillmentHold"), "handle": handle, "heldByRequestingApp": by_this_app}
        fulfillment_order["fulfillmentHolds"].append(hold)
        fulfillment_order["status"] = "ON_HOLD"

    @property
    def hold_owners(self):
        return [
            "this_app" if hold["heldByRequestingApp"] else "other_app"
            for fulfillment_order in self.fulfillment_orders
            for hold in fulfillment_order["fulfillmentHolds"]
        ]

    def add_transaction(self, kind, amount, status="SUCCESS", gateway="shopify_payments", parent=None, days_ago=0):
        transaction = {
            "id": generate_id("OrderTransaction"),
            "kind": kind,
            "status": status,
            "gateway": gateway,
            "manualPaymentGateway": gateway == "manual",
            "createdAt": build_timestamp(days_ago),
            "amountSet": build_money_bag(amount),
            "parentTransaction": parent,
            "errorCode": None,
        }
        self["transactions"].append(transaction)
        return transaction

    def add_refund(self, amount, parent=None, *, note=None, to_credit=False, **transaction_options):
        parent = None if to_credit else parent or self["transactions"][0]
        gateway = "shopify_store_credit" if to_credit else parent["gateway"]
        transactions = []
        if Decimal(amount):
            transaction = self.add_transaction("REFUND", amount, gateway=gateway, parent=parent, **transaction_options)
            transactions.append(transaction)
        refund = {"id": generate_id("Refund"), "note": note, "transactions": build_connection(transactions)}
        self["refunds"].append(refund)
        self.mark_updated()
        return refund

    def get_refund_transactions(self, parent=None):
        return [
            transaction
            for transaction in self["transactions"]
            if transaction["kind"] == "REFUND" and transaction["status"] != "FAILURE"
            if parent is None or transaction["parentTransaction"] is parent
        ]

    @property
    def refunded_amounts(self):
        refunds = self.get_refund_transactions()
        return [str(get_amount(refund["amountSet"])) for refund in refunds if refund["parentTransaction"]]

    @property
    def credited_amounts(self):
        refunds = self.get_refund_transactions()
        return [str(get_amount(refund["amountSet"])) for refund in refunds if not refund["parentTransaction"]]

    def add_fulfillment(self, *line_quantities, days_ago=0, **fields):
        """`line_quantities` are `(line, quantity)` pairs. By default, every unit is fulfilled."""
        items = [
            {"id": generate_id("FulfillmentLineItem"), "lineItem": line, "quantity": quantity}
            for line, quantity in line_quantities or [(line, line["currentQuantity"]) for line in self.lines]
        ]
        fulfillment = {
            "id": generate_id("Fulfillment"),
            "status": "SUCCESS",
            "displayStatus": "FULFILLED",
            "items": items,
            "requiresShipping": True,
            "createdAt": build_timestamp(days_ago),
            "updatedAt": build_timestamp(days_ago),
            "trackingInfo": [{"company": "UPS", "number": "1Z999", "url": "https://carrier.example/1Z999"}],
            **fields,
        }
        self["fulfillments"].append(fulfillment)
        for fulfillment_order in self.fulfillment_orders:
            fulfillment_order["status"] = "CLOSED"
        self.mark_updated()
        return fulfillment

    def add_delivery(self, *line_quantities, days_ago=0):
        fields = {"displayStatus": "DELIVERED", "deliveredAt": build_timestamp(days_ago)}
        return self.add_fulfillment(*line_quantities, days_ago=days_ago, **fields)

    def mark_cancelled(self):
        self["cancelledAt"] = build_timestamp()
        for line in self.lines:
            line["currentQuantity"] = 0
        for fulfillment_order in self.fulfillment_orders:
            fulfillment_order.update(status="CLOSED", fulfillmentHolds=[])
        self.add_refund("0")  # restocking creates a refund with no transaction

    def count_returnable_units(self, item):
        returns = [shopify_return for shopify_return in self.returns if shopify_return["status"] != "CANCELED"]
        lines = [line for shopify_return in returns for line in shopify_return["lines"]]
        return item["quantity"] - sum(line["quantity"] for line in lines if line["fulfillmentLineItem"] is item)
