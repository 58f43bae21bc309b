"""Records hashes of erased emails, so that a sync does not restore the personal data from Shopify."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.crypto import salted_hmac

from support_agent.integrations.shopify.checks import is_shopify_configured
from support_agent.integrations.shopify.models import ErasedAddress
from support_agent.shop.models import Customer


def record_erased_customer(customer: Customer, **_: Any) -> None:
    if customer.email and is_shopify_configured():
        record_erased_email(customer.email)


def record_erased_email(email: str) -> None:
    ErasedAddress.objects.update_or_create(digest=_hash_email(email), defaults={"erased_at": timezone.now()})


def get_erasure_time(email: str) -> datetime | None:
    return ErasedAddress.objects.filter(digest=_hash_email(email)).values_list("erased_at", flat=True).first()


def _hash_email(email: str) -> str:
    return salted_hmac("support_agent.shopify.erased", email.lower(), algorithm="sha256").hexdigest()
