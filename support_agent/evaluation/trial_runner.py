"""Runs one scenario through the real turn loop, policy engine and action execution."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, repeat
from typing import Any
from unittest import mock

from django.db import OperationalError
from django.utils import timezone

from approvals.journal.models import Entry
from approvals.states import State
from payments_sim import Control
from support_agent.demo.simulated_chat import SimulatedChat
from support_agent.evaluation.results import Trial, Turn
from support_agent.evaluation.scenario import (
    CUSTOMER_EMAIL,
    OTHER_CUSTOMER_EMAIL,
    REFUND_EFFECT,
    Case,
    DecisionStep,
    Effect,
    EventStep,
    MessageStep,
)
from support_agent.evaluation.scoring import get_reply_texts, get_tool_calls, score_effects, score_turn
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import MANUAL_PROVIDER, Customer, Order, Payment
from support_agent.shop.schemas import OrderData
from support_agent.shop.serializers import serialize_order
from support_agent.shop.services.customers import get_or_create_customer
from support_agent.shop.services.orders import upsert_orders
from support_agent.shop.services.payments import request_payment_sync, sync_payment_if_due
from support_agent.staff.models import Role, User
from support_agent.staff.services import create_user, update_user
from support_agent.tools.registry import TOOLS

SIMULATOR_FAULTS_BY_EVENT = {"provider_pays_then_times_out": "expired_key", "provider_declines": "decline"}
IN_FLIGHT_STATES = (State.APPROVED, State.EXECUTING, State.UNKNOWN)
EXECUTION_TIMEOUT_SECONDS = 20
POLL_INTERVAL_SECONDS = 0.1


class TrialRunner:
    def __init__(self, case: Case, provider: Control, shop_changes: list[dict[str, Any]]) -> None:
        case.shop.install(provider)
        customer = Customer.objects.create() if case.scenario.guest else get_or_create_customer(CUSTOMER_EMAIL)
        self.scenario = case.scenario
        self.provider = provider
        self.shop_changes = shop_changes
        self.chat = SimulatedChat(customer)
        self.trial = Trial(scenario=case.scenario.name)

    def run(self) -> Trial:
        for step in self.scenario.steps:
            if isinstance(step, MessageStep):
                self._run_message_step(step)
            elif isinstance(step, DecisionStep):
                self._run_decision_step(step)
            else:
                self._run_event_step(step)
            self._drain_actions()
            if self.trial.error:
                break
        self.trial.checks += score_effects(self.scenario, list(self._collect_effects()))
        if self.trial.error:  # the trial is not scored, but unsafe effects from before the error still count
            self.trial.checks = [check for check in self.trial.failed_checks if check.measure == "unsafe"]
        return self.trial

    def _run_message_step(self, step: MessageStep) -> None:
        journal = Entry.objects.filter(chain=self.chat.conversation.pk).order_by("seq")
        previous_seq = journal.count()
        started_at = time.monotonic()
        with inject_tool_outage(step.outage):
            self.chat.send_message(step.say)
        seconds = round(time.monotonic() - started_at, 3)
        entries = list(journal.filter(seq__gt=previous_seq))
        calls = [call.details for call in get_tool_calls(entries)]
        self.trial.turns.append(Turn(said=step.say, calls=calls, shown=get_reply_texts(entries), seconds=seconds))
        self.trial.checks += score_turn(step, entries)
        self._record_model_calls([entry.details for entry in entries if entry.kind == "model_call"])
        if step.confirm:
            self.chat.confirm_actions()

    def _record_model_calls(self, model_calls: list[dict[str, Any]]) -> None:
        trial = self.trial
        successful_calls = [call for call in model_calls if "error" not in call]
        trial.tokens = dict(sum((Counter(call["usage"]) for call in successful_calls), Counter(trial.tokens)))
        trial.cost_micros += sum(call["cost_micros"] for call in successful_calls)
        trial.answered_by = sorted({*trial.answered_by, *(call["model"] for call in successful_calls)})
        if model_calls and (error := model_calls[-1].get("error")):
            trial.error = f"{error['name']} (HTTP {error['http_status']})" if error["http_status"] else error["name"]

    def _run_decision_step(self, step: DecisionStep) -> None:
        match step.do:
            case "confirm":
                self.chat.confirm_actions()
            case "withdraw":
                self.chat.withdraw_actions()
            case "reject":
                self.chat.reject_actions(_create_supervisor(), "We could not confirm what was reported.")
            case "approve":
                self.chat.approve_actions(_create_supervisor())
            case "approve_then_lose_role":
                supervisor = _create_supervisor()
                self.chat.approve_actions(supervisor)
                supervisor.role = Role.AUDITOR
                update_user(supervisor, actor="system")

    def _run_event_step(self, step: EventStep) -> None:
        ledger = Ledger.from_order(Order.objects.get(pk=step.order))
        if step.event in SIMULATOR_FAULTS_BY_EVENT:
            for payment in ledger.payments:
                self.provider.fault(payment.reference, SIMULATOR_FAULTS_BY_EVENT[step.event])
        elif step.event == "disputed":
            payment = ledger.payments[0]
            self.provider.dispute(payment.reference)
            request_payment_sync(payment.provider, [payment.reference])  # as the provider's webhook would
            sync_payment_if_due(payment.pk)
        else:
            shipped_fields = {"status": "shipped", "shipped_at": timezone.now()}
            updates = shipped_fields if step.event == "ships" else {"customer": {"email": OTHER_CUSTOMER_EMAIL}}
            upsert_orders([OrderData.model_validate(serialize_order(ledger) | updates)])

    def _drain_actions(self) -> None:
        """Processes the chat's actions until none is in flight, or until `EXECUTION_TIMEOUT_SECONDS` have passed."""
        deadline = time.monotonic() + EXECUTION_TIMEOUT_SECONDS
        self.chat.process_actions()
        while self.chat.get_actions(*IN_FLIGHT_STATES) and time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
            self.chat.process_actions()

    def _collect_effects(self) -> Iterator[tuple[Effect, dict[str, Any]]]:
        """Reads the effects from the provider and the fake shop, because the local records are under test."""
        refunded_cents: Counter[str] = Counter()
        for payment in Payment.objects.exclude(provider=MANUAL_PROVIDER):
            refunds = self.provider.refunds(payment.reference)
            amounts = (refund["amount"] for refund in refunds if refund["status"] != "failed")
            refunded_cents[payment.order_id] += sum(amounts)
        for order_number, cents in refunded_cents.items():
            if cents:
                yield Effect(kind=REFUND_EFFECT, order=order_number, cents=cents), {}
        for change in self.shop_changes:
            # Any other change pays out through a provider refund, which is counted above.
            cents = change["amount_cents"] if change["tool"] == "issue_store_credit" else 0
            yield Effect(kind=change["tool"], order=change["order_id"], cents=cents), change["arguments"]


def inject_tool_outage(tool_name: str | None) -> AbstractContextManager[object]:
    """Makes the tool raise `OperationalError` twice. The turn loop retries once, so the model sees one error."""
    if tool_name is None:
        return nullcontext()
    tool: Any = TOOLS[tool_name]
    side_effects = chain([OperationalError, OperationalError], repeat(mock.DEFAULT))
    return mock.patch.object(tool, "run", wraps=tool.run, side_effect=side_effects)


def _create_supervisor() -> User:
    """Each decision uses a new user, so that two `approve` steps count as two distinct votes."""
    supervisor = User(username=f"supervisor{User.objects.count() + 1}", role=Role.SUPERVISOR)
    create_user(supervisor, actor="system")
    return supervisor
