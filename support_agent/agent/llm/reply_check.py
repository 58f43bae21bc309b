"""Publishes a model reply, or withholds it if it makes a claim that the records do not support."""

from collections.abc import Sequence
from dataclasses import asdict

from approvals.journal.models import Entry
from approvals.models import Action
from approvals.selectors import list_recent_actions
from approvals.services.follow_ups import open_follow_up
from support_agent.agent.claims import ActionRecord, OrderRecord, Records, unsupported_claims
from support_agent.agent.models import Conversation
from support_agent.shop.models import Order
from support_agent.tools.messages import STATE_DESCRIPTIONS, describe_action
from support_agent.tools.registry import get_action_tool

WITHHELD_KIND = "withheld"  # the journal entry kind and the follow-up kind of a withheld reply
MAX_RECORDS = 50


def publish_reply(conversation: Conversation, text: str, entries: Sequence[Entry]) -> None:
    findings = unsupported_claims(text, lambda: _load_records(conversation, entries))
    if not findings:
        conversation.add_message("assistant", text, actor="model")
        return
    content = {"text": text, "findings": [asdict(finding) for finding in findings]}
    conversation.record_entry(WITHHELD_KIND, actor="system", outcome=WITHHELD_KIND, content=content)
    guidance = "Your last reply was not shown: it claimed or promised something that the records do not support."
    conversation.record_entry("guidance", actor="system", data={"text": guidance})
    conversation.add_message("system", _describe_recorded_status(conversation), actor="system")
    summary = "A reply was withheld because the records do not support it. Check what the customer was expecting."
    open_follow_up(WITHHELD_KIND, conversation.pk, summary, chain=conversation.pk)


def _describe_recorded_status(conversation: Conversation) -> str:
    sentences = [
        f"Your {describe_action(get_action_tool(action.tool), action)}: {STATE_DESCRIPTIONS[action.state]}."
        for action in list_recent_actions(conversation.customer_id, MAX_RECORDS)
        if action.chain == conversation.pk
    ]
    status = " ".join(sentences[-3:]) or "No refund, credit, discount or change has been arranged in this chat."
    return f"The assistant's reply did not match our records, so here is what they say. {status}"


def _load_records(conversation: Conversation, entries: Sequence[Entry]) -> Records:
    orders = Order.objects.filter(customer=conversation.customer_id).order_by("-placed_at").prefetch_related("payments")
    discussed_numbers = {entry.subject for entry in entries if entry.subject}
    if discussed_numbers:
        orders = orders.filter(pk__in=discussed_numbers)
    search_results = [entry.details["result"] for entry in entries if entry.tool == "search_policy"]
    return Records(
        actions=[_build_action_record(action) for action in list_recent_actions(conversation.customer_id, MAX_RECORDS)],
        orders=[
            OrderRecord(order.number, order.status, order.currency, _sum_settled_refunds(order), order.discount_cents)
            for order in orders[:MAX_RECORDS]
        ],
        articles=[passage["text"] for result in search_results for passage in result.get("passages", [])],
    )


def _build_action_record(action: Action) -> ActionRecord:
    tool_name = action.tool.replace("refund_return", "issue_refund")
    return ActionRecord(tool_name, action.state, action.subject, action.amount_cents, action.currency)


def _sum_settled_refunds(order: Order) -> int:
    """Excludes refunds that are pending at the provider, which a reply must not describe as completed."""
    if not (refunded_cents := sum(payment.refunded_cents for payment in order.payments.all())):
        return 0
    pending_refunds = order.refunds.filter(succeeded_at=None, failed_at=None)
    return refunded_cents - sum(refund.amount_cents for refund in pending_refunds)
