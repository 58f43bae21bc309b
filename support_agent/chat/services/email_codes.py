"""Email verification by one-time code.

Customers are not queried until the code is verified, so no response reveals whether the shop knows an address.
"""

import logging
import secrets
from datetime import timedelta
from email.errors import MessageError
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from approvals.exceptions import Conflict
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import acquire_lease, compute_retry_time, release_lease
from approvals.journal.services import journal_transaction, record_entry
from support_agent.chat.models import EmailCode
from support_agent.chat.services.guests import compute_hmac
from support_agent.core.rate_limits import DAY, HOUR, enforce_rate_limit
from support_agent.policy.selectors import get_current_policy
from support_agent.shop.models import Customer
from support_agent.shop.services.customers import get_or_create_customer

logger = logging.getLogger(__name__)

SEND_CODE_TASK = "support_agent.chat.tasks.send_code"
CODE_LIFETIME_MINUTES = 10
MAX_CODE_ATTEMPTS = 3
MAX_CODES_PER_CLIENT_PER_HOUR = 10
MAX_CODES_PER_ADDRESS_PER_HOUR = 5
MAX_CODES_PER_ADDRESS_PER_DAY = 10
MAX_CODES_PER_HOUR = 500


def request_email_code(email: str, client_ip: str) -> UUID:
    if not settings.IS_MAIL_CONFIGURED:
        raise Conflict("This chat cannot send email. Please sign in on the shop's site and open the chat there.")
    now = timezone.now()
    email_hmac = compute_hmac(email)
    with journal_transaction():
        for key, limit, period in (
            (f"codes-client:{compute_hmac(client_ip)}", MAX_CODES_PER_CLIENT_PER_HOUR, HOUR),
            (f"codes-day:{email_hmac}", MAX_CODES_PER_ADDRESS_PER_DAY, DAY),
            (f"codes-hour:{email_hmac}", MAX_CODES_PER_ADDRESS_PER_HOUR, HOUR),
            ("codes", MAX_CODES_PER_HOUR, HOUR),
        ):
            retry_hint = "tomorrow" if period == DAY else "in an hour"
            error_message = f"Too many codes have been asked for. Please try again {retry_hint}."
            enforce_rate_limit(key, limit, period, error_message)
        expires_at = now + timedelta(minutes=CODE_LIFETIME_MINUTES)
        email_code = EmailCode.objects.create(email=email, due_at=now, expires_at=expires_at)
        enqueue_on_commit(SEND_CODE_TASK, email_code.pk)
    return email_code.pk


def send_email_code(pk: UUID) -> None:
    """The worker generates the code, so the plaintext is never in the database or the broker."""
    with acquire_lease(EmailCode, pk) as email_code:
        if email_code is None:
            return
        code = f"{secrets.randbelow(10**6):06}"
        shop_name = " ".join(get_current_policy().policy.shop_name.split())
        leased_row = EmailCode.objects.filter(pk=pk, claim=email_code.claim, expires_at__gt=timezone.now())
        if not leased_row.update(digest=compute_hmac(f"{pk}:{code}")):
            return
        context = {"code": code, "shop_name": shop_name, "lifetime_minutes": CODE_LIFETIME_MINUTES}
        body = render_to_string("chat/code_email.txt", context)
        try:
            send_mail(f"Your code for {shop_name or 'our'} support", body, None, [email_code.email])
        except OSError as error:  # includes SMTP errors, whose text may contain the address and is not logged
            logger.warning("could not send an email code (%s)", type(error).__name__)
            release_lease(email_code, compute_retry_time(email_code.attempts))
        except ValueError, MessageError:  # the SMTP backend rejects some addresses that `validate_email` accepts
            logger.warning("could not send an email code (invalid sender or recipient address)")
            release_lease(email_code, None)
        else:
            release_lease(email_code, None)


def verify_email_code(pk: UUID, code: str) -> Customer:
    # `tries` is incremented before the comparison and under the row lock, so concurrent guesses are all counted.
    with journal_transaction():
        usable_row = EmailCode.objects.filter(pk=pk, tries__lt=MAX_CODE_ATTEMPTS, expires_at__gt=timezone.now())
        if not usable_row.update(tries=F("tries") + 1):
            raise Conflict("That code has expired or has no tries left. Please ask for a new one.")
        email_code = EmailCode.objects.get(pk=pk)
        if constant_time_compare(email_code.digest, compute_hmac(f"{pk}:{code}")):
            email_code.delete()
            customer = get_or_create_customer(email_code.email)
            record_entry("sign_in", actor="customer", owner=customer.pk, outcome="succeeded", data={"factor": "email"})
            return customer
    raise Conflict(f"That is not the code. {_describe_remaining_tries(MAX_CODE_ATTEMPTS - email_code.tries)}")


def delete_expired_codes() -> None:
    EmailCode.objects.filter(expires_at__lte=timezone.now()).delete()


def delete_customer_codes(customer: Customer, **_: Any) -> None:
    EmailCode.objects.filter(email=customer.email or "").delete()


def _describe_remaining_tries(count: int) -> str:
    if count == 0:
        return "Please ask for a new one."
    return "You have 1 try left." if count == 1 else f"You have {count} tries left."
