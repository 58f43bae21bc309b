from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache

import stripe
from django.conf import settings

from approvals.exceptions import ServiceUnavailable
from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.shop.exceptions import UnknownPayment
from support_agent.shop.gateways import Charge, ProviderRefund
from support_agent.shop.models import Payment

STEP_METADATA_KEY = "support_agent_step"
TIMEOUT_SECONDS = (5, 15)
STEP_STATUSES = {"succeeded": StepStatus.SUCCEEDED, "failed": StepStatus.FAILED, "canceled": StepStatus.FAILED}
WON_DISPUTE_STATUSES = {"won", "warning_closed"}

stripe.enable_telemetry = False


class StripeGateway:
    # Without an API key too: refunds of these payments are then manual steps.
    accepts_payments = True

    @property
    def is_configured(self) -> bool:
        return bool(settings.STRIPE_API_KEY)

    def fetch_charge(self, payment: Payment) -> Charge:
        with _translate_read_errors():
            if not (charge_id := _resolve_charge_id(payment)):
                return Charge("", 0, "")
            charge = get_stripe_client().v1.charges.retrieve(charge_id, {"expand": ["refunds"]})
            refunds = getattr(charge, "refunds", None)
            if refunds is None or refunds.has_more:  # a charge embeds at most 10 refunds
                refunds = get_stripe_client().v1.refunds.list({"charge": charge.id, "limit": 100})
            return Charge(
                id=charge.id,
                captured_cents=charge.amount_captured if charge.status == "succeeded" else 0,
                currency=charge.currency.upper(),
                disputed=charge.disputed and _has_open_or_lost_dispute(charge.id),
                refunds=[_map_refund(refund) for refund in refunds.auto_paging_iter()][::-1],
            )

    def create_refund(self, payment: Payment, action: Action, step: Step) -> StepOutcome:
        key = step.get_idempotency_key(action.pk)
        try:
            refund = get_stripe_client().v1.refunds.create(
                {
                    "charge": payment.charge_id or payment.reference,
                    "amount": step.cents,
                    "reason": "duplicate" if action.category == "duplicate_charge" else "requested_by_customer",
                    "metadata": {STEP_METADATA_KEY: key},
                },
                {"idempotency_key": key},
            )
        except stripe.StripeError as error:
            status = StepStatus.FAILED if _is_definite_rejection(error) else StepStatus.SENT
            reply = {"http_status": error.http_status, "request_id": error.request_id}
            return StepOutcome(status, problem=_get_error_code(error), reply=reply)
        if refund.last_response and refund.last_response.headers.get("Idempotent-Replayed") == "true":
            # A replayed response has the status at the time of the first request, so the refund must be looked up.
            return StepOutcome(StepStatus.SENT, refund.id, "replayed")
        return _map_refund(refund).outcome

    def iter_refunds_since(self, since: datetime) -> Iterator[ProviderRefund]:
        with _translate_read_errors():
            refunds = get_stripe_client().v1.refunds.list({"created": {"gte": int(since.timestamp())}, "limit": 100})
            yield from map(_map_refund, refunds.auto_paging_iter())


def parse_webhook_references(body: bytes, signature: str) -> list[str]:
    """Verifies an event and returns its payment's ids. The payload only triggers a sync, and is never stored."""
    if not signature.isascii():  # the SDK would raise a TypeError
        raise ValueError("signature contains non-ASCII characters")
    event = stripe.Webhook.construct_event(body, signature, settings.STRIPE_WEBHOOK_SECRET)
    if not event.type.startswith(("refund.", "charge.refund", "charge.dispute.")):
        return []
    event_object = event.to_dict()["data"]["object"]
    charge_id = event_object.get("id") if event_object.get("object") == "charge" else event_object.get("charge")
    return [reference for reference in (charge_id, event_object.get("payment_intent")) if isinstance(reference, str)]


def get_stripe_client() -> stripe.StripeClient:
    return _build_client(settings.STRIPE_API_KEY, settings.STRIPE_API_BASE)


@cache
def _build_client(api_key: str, api_base: str) -> stripe.StripeClient:
    """SDK retries are disabled, because the worker looks a refund up before it resends it."""
    http_client = stripe.RequestsClient(timeout=TIMEOUT_SECONDS)
    return stripe.StripeClient(
        api_key, base_addresses={"api": api_base}, max_network_retries=0, http_client=http_client
    )


@contextmanager
def _translate_read_errors() -> Iterator[None]:
    try:
        yield
    except stripe.StripeError as error:
        if _get_error_code(error) == "resource_missing":
            raise UnknownPayment from error
        raise ServiceUnavailable(f"Stripe: {_get_error_code(error)}") from error


def _resolve_charge_id(payment: Payment) -> str | None:
    if not payment.reference.startswith("pi_"):
        return payment.reference
    if payment.charge_id:
        return payment.charge_id
    return _get_object_id(get_stripe_client().v1.payment_intents.retrieve(payment.reference).latest_charge)


def _has_open_or_lost_dispute(charge_id: str) -> bool:
    """`Charge.disputed` stays true even after the shop has won the dispute."""
    disputes = get_stripe_client().v1.disputes.list({"charge": charge_id, "limit": 100})
    return any(dispute.status not in WON_DISPUTE_STATUSES for dispute in disputes.auto_paging_iter())


def _map_refund(refund: stripe.Refund) -> ProviderRefund:
    return ProviderRefund(
        id=refund.id,
        cents=refund.amount,
        status=STEP_STATUSES.get(refund.status or "", StepStatus.PENDING),
        tag=getattr(refund.metadata, STEP_METADATA_KEY, ""),
        problem=getattr(refund, "failure_reason", None) or "",
        payment_references=tuple(filter(None, (_get_object_id(refund.charge), _get_object_id(refund.payment_intent)))),
    )


def _get_object_id(expandable: str | stripe.Charge | stripe.PaymentIntent | None) -> str | None:
    return expandable if expandable is None or isinstance(expandable, str) else expandable.id


def _is_definite_rejection(error: stripe.StripeError) -> bool:
    """Whether `error` proves that nothing was paid. After a timeout, 409, 429 or 500, the outcome is unknown."""
    is_inconclusive = isinstance(error, stripe.IdempotencyError | stripe.RateLimitError)
    return error.http_status in (400, 402, 404) and not is_inconclusive


def _get_error_code(error: stripe.StripeError) -> str:
    """Never returns the error message, which can contain the API key."""
    return getattr(error.error, "code", None) or type(error).__name__
