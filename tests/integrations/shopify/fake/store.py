"""The store's state, and its query resolvers."""

import json
import re

from tests.integrations.shopify.fake.execution import build_connection
from tests.integrations.shopify.fake.records import FakeOrder, build_line_item, build_timestamp, generate_id

DOMAIN = "lamps.myshopify.com"
CLIENT_ID = "the-client-id"
SECRET = "the-client-secret"
SCOPES = [
    "write_orders",
    "read_all_orders",
    "write_returns",
    "read_fulfillments",
    "read_customers",
    "read_products",
    "write_merchant_managed_fulfillment_orders",
    "write_third_party_fulfillment_orders",
    "write_app_proxy",
]


class Store:
    def reset(self):
        self.orders, self.products, self.customers = {}, {}, {}
        self.jobs, self.subscriptions = [], []
        self.scopes = list(SCOPES)
        self.accounts_version = "NEW_CUSTOMER_ACCOUNTS"
        # The status of a new refund's transaction. With None, the refund has no transaction.
        self.refund_status = "SUCCESS"

    def create_order(self, *lines, paid=True, delivered=False, **fields):
        order = FakeOrder(list(lines) or [build_line_item("lamp", "79.00")], **fields)
        if paid:
            order.add_transaction("SALE", order.compute_total())
        if delivered:
            order.add_delivery()
        self.orders[order["id"]] = order
        return order

    def create_product(self, title, *variants, status="ACTIVE"):
        product = {
            "id": generate_id("Product"),
            "title": title,
            "status": status,
            "updatedAt": build_timestamp(),
            "variants": build_connection(list(variants)),
        }
        self.products[product["id"]] = product
        return product

    def create_customer(self, email, *, verified=True):
        customer = {
            "id": generate_id("Customer"),
            "verifiedEmail": verified,
            "defaultEmailAddress": {"emailAddress": email},
        }
        self.customers[customer["id"]] = customer
        return customer

    def run_jobs(self):
        for job in self.jobs:
            if not job["done"]:
                job["run"]()
                job["done"] = True

    def find_order_record(self, attribute, id):
        """Returns `(order, record)` for the record with `id` in that list attribute of any order."""
        pairs = ((order, record) for order in self.orders.values() for record in getattr(order, attribute))
        return next((order, record) for order, record in pairs if record["id"] == id)

    def get_visible_orders(self):
        cutoff = "" if "read_all_orders" in self.scopes else build_timestamp(days_ago=60)
        return {id: order for id, order in self.orders.items() if order["processedAt"] >= cutoff}

    def build_query_root(self):
        orders = self.get_visible_orders()

        def resolve_returnable_fulfillment(_, id):
            pairs = ((order, fulfillment) for order in orders.values() for fulfillment in order["fulfillments"])
            [(order, fulfillment)] = [(order, fulfillment) for order, fulfillment in pairs if fulfillment["id"] == id]
            lines = [
                {"fulfillmentLineItem": item, "quantity": quantity}
                for item in fulfillment["items"]
                if (quantity := order.count_returnable_units(item))
            ]
            return {"returnableFulfillmentLineItems": build_connection(lines)}

        def build_count_resolver(records):
            return lambda _, query, limit: {"count": len(search_records(records, query)), "precision": "EXACT"}

        return {
            "shop": {
                "name": "Lamps",
                "myshopifyDomain": DOMAIN,
                "currencyCode": "USD",
                "customerAccountsV2": {"customerAccountsVersion": self.accounts_version},
            },
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self.scopes]},
            "order": lambda _, id: orders.get(id),
            "orders": build_connection(lambda query, **_: search_records(orders, query)),
            "ordersCount": build_count_resolver(orders),
            "product": lambda _, id: self.products.get(id),
            "products": build_connection(lambda query, **_: search_records(self.products, query)),
            "productsCount": build_count_resolver(self.products),
            "customer": lambda _, id: self.customers.get(id),
            "job": lambda _, id: next((job for job in self.jobs if job["id"] == id), None),
            "return": lambda _, id: self.find_order_record("returns", id)[1],
            "returnableFulfillments": build_connection(lambda orderId, **_: orders[orderId]["fulfillments"]),
            "returnableFulfillment": resolve_returnable_fulfillment,
            "webhookSubscriptions": build_connection(lambda **_: self.subscriptions),
        }


def search_records(records, query):
    results = sorted(records.values(), key=lambda record: (record["updatedAt"], record["id"]))
    for term in query.split(" AND ") if query else []:
        if since := re.fullmatch(r"updated_at:>='(.+)'", term):
            results = [record for record in results if record["updatedAt"] >= since[1]]
        elif name := re.fullmatch(r'name:(".+")', term):
            results = [record for record in results if json.loads(name[1]) in record["name"]]
        else:
            assert term == "(financial_status:refunded OR financial_status:partially_refunded)", term
            results = [order for order in results if order.get_refund_transactions()]
    return results
