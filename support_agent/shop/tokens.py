"""Signed customer tokens. They are sent in a header, so the chat needs no cookie."""

from datetime import timedelta

from django.core import signing

from support_agent.shop.models import Customer
from support_agent.shop.selectors.customers import find_unerased_customer

TOKEN_LIFETIME = timedelta(hours=12)
SALT = "support_agent.customer"


def issue_customer_token(customer: Customer) -> str:
    return signing.dumps(customer.pk, salt=SALT)


def find_customer_by_token(token: str) -> Customer | None:
    try:
        customer_id = signing.loads(token, salt=SALT, max_age=TOKEN_LIFETIME)
    except signing.BadSignature:
        return None
    return find_unerased_customer(customer_id)
