"""Verifies assumptions about Anthropic and Stripe on the real services. Yields a message for each that holds."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

import stripe
from django.conf import settings
from django.utils import timezone

from approvals.exceptions import ServiceUnavailable
from approvals.models import Action
from approvals.steps import Step, StepStatus
from support_agent.agent.llm.client import ModelError, ModelReply, call_model
from support_agent.agent.llm.prompts import get_current_prompt
from support_agent.agent.services.turns import MAX_OUTPUT_TOKENS
from support_agent.integrations.stripe.gateway import StripeGateway, get_stripe_client
from support_agent.shop.models import Payment
from support_agent.shop.steps import REFUND_STEP

CUSTOMER_MESSAGE = "<customer>Which orders do I have?</customer>"
EMPTY_RESULT = '{"ok":true,"orders":[],"has_older":false}'
PAID_CENTS = 5_00
REFUND_CENTS = 3_00


class LiveCheckFailed(Exception):
    """The service cannot be used, or does not behave as the product assumes."""


def check_anthropic() -> Iterator[str]:
    _fail_unless(settings.ANTHROPIC_API_KEY, "ANTHROPIC_API_KEY is not set.")
    history: list[dict[str, Any]] = [{"role": "user", "content": [{"type": "text", "text": CUSTOMER_MESSAGE}]}]
    reply = _request_reply(history)
    yield f"{reply.model} accepts the system prompt and the strict tool schemas."
    stop_reason = reply.stop_reason
    _fail_unless(stop_reason == "tool_use", f"It called no tool to list orders, and stopped with {stop_reason}.")
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": EMPTY_RESULT} for call in reply.tool_uses]
    history = [*history, {"role": "assistant", "content": reply.blocks}, {"role": "user", "content": results}]
    cached_tokens = _request_reply(history).usage.get("cache_read_input_tokens")
    yield "It calls a tool, and accepts its own reply back with the result."
    _fail_unless(cached_tokens, "Its second call read nothing from the prompt cache.")
    yield f"Its second call read {cached_tokens:,} tokens from the prompt cache."


def check_stripe() -> Iterator[str]:
    _fail_unless(settings.STRIPE_API_KEY, "STRIPE_API_KEY is not set.")
    try:
        list(islice(StripeGateway().iter_refunds_since(timezone.now() - timedelta(days=1)), 1))
        yield "The key can list refunds."
        if settings.STRIPE_API_KEY.startswith("sk_test_"):
            yield from _check_test_refund()
        else:
            yield "No refund was tried: that takes a secret key in test mode, which starts with sk_test_."
    except (ServiceUnavailable, stripe.StripeError) as error:
        # A `StripeError`'s message can contain the API key, so only its class name is reported.
        raise LiveCheckFailed(error if isinstance(error, ServiceUnavailable) else type(error).__name__) from error


def _check_test_refund() -> Iterator[str]:
    payment_intent = get_stripe_client().v1.payment_intents.create(
        {
            "amount": PAID_CENTS,
            "currency": "usd",
            "payment_method": "pm_card_visa",
            "allowed_payment_method_types": ["card"],
            "confirm": True,
        }
    )
    gateway = StripeGateway()
    payment = Payment(reference=payment_intent.id)
    charge = gateway.fetch_charge(payment)
    _fail_unless((charge.captured_cents, charge.currency) == (PAID_CENTS, "USD"), f"A test payment read as {charge}.")
    yield "A test payment reads back with its amount."

    payment.charge_id = charge.id
    action = Action()
    step = Step(REFUND_STEP, "", REFUND_CENTS)
    result = gateway.create_refund(payment, action, step)
    _fail_unless(result.status in (StepStatus.SUCCEEDED, StepStatus.PENDING), f"Its refund ended as {result}.")
    replay = gateway.create_refund(payment, action, step)
    _fail_unless((replay.problem, replay.reference) == ("replayed", result.reference), f"A repeat ended as {replay}.")
    yield "A refund that is sent twice under one key is replayed."

    excess = gateway.create_refund(payment, Action(), step)
    _fail_unless(excess.status == StepStatus.FAILED, f"A refund of more than was left ended as {excess}.")
    yield "A refund of more than is left is plainly refused."

    refunds = [(refund.tag, refund.cents) for refund in gateway.fetch_charge(payment).refunds]
    _fail_unless(
        refunds == [(step.get_idempotency_key(action.pk), REFUND_CENTS)], f"The payment's refunds are {refunds}."
    )
    yield "The payment has exactly one refund, which its tag finds."


def _request_reply(history: list[dict[str, Any]]) -> ModelReply:
    try:
        return call_model(get_current_prompt(), history, max_tokens=MAX_OUTPUT_TOKENS)
    except ModelError as error:
        raise LiveCheckFailed(f"{error.name} (HTTP {error.http_status}, request {error.request_id})") from error


def _fail_unless(condition: object, failure_message: str) -> None:
    if not condition:
        raise LiveCheckFailed(failure_message)
