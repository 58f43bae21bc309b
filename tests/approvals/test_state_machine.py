"""No sequence of proposals, decisions, faults and clock advances pays a refund twice or without authorization."""

from contextlib import ExitStack

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals.models import Action
from support_agent.integrations.stripe.gateway import STEP_METADATA_KEY
from support_agent.shop.services.payments import request_payment_sync
from tests.support.harness import build_line, build_refund_call

PAID_CENTS = 400_00
AUTO_APPROVAL_LIMIT_CENTS = 100_00
FAULTS = ["lost_answer", "expired_key", "unreachable", "cached_500", "paid_500", "rate_limit", "pending", "decline"]
AMOUNTS = st.sampled_from([20_00, 70_00, 150_00, 300_00])
ACTION_OFFSETS = st.integers(0, 2)


class RefundStateMachine(RuleBasedStateMachine):
    """`accepted_decisions` is derived only from the API's responses, independently of the stored actions."""

    def __init__(self, harness, final_states):
        super().__init__()
        self.harness = harness
        self.final_states = final_states
        self.clock = ExitStack()
        self.order = harness.create_order(build_line("desk", PAID_CENTS))
        self.charge = self.order["payments"][0]["reference"]
        self.proposed_actions = []
        self.accepted_decisions = {verb: set() for verb in ("confirm", "approve", "reject", "withdraw")}

    @initialize(cents=AMOUNTS, verb=st.sampled_from([None, "approve", "reject"]))
    def create_first_action(self, cents, verb):
        """Short runs rarely get past a decision without this initial step."""
        self.propose_refund(cents, should_confirm=True)
        if verb:
            self.decide_action(0, verb)
            self.run_due_jobs(None)

    @rule(cents=AMOUNTS, should_confirm=st.booleans())
    def propose_refund(self, cents, should_confirm):
        result = self.harness.start_chat(self.order).call_tool(build_refund_call(self.order, cents))
        if result["ok"]:
            self.proposed_actions.append(self.harness.auditor.get(f"/actions/{result['action']['id']}").json())
            if should_confirm:
                self.confirm_action(0)

    @rule(offset=ACTION_OFFSETS)
    def confirm_action(self, offset):
        self.submit_decision(self.harness.start_chat(self.order), "confirm", offset)

    @rule(offset=ACTION_OFFSETS, verb=st.sampled_from(["approve", "approve", "reject"]))
    def decide_action(self, offset, verb):
        self.submit_decision(self.harness.sam, verb, offset)

    @rule(offset=ACTION_OFFSETS)
    def withdraw_action(self, offset):
        self.submit_decision(self.harness.start_chat(self.order), "withdraw", offset)

    @rule(fault=st.none() | st.sampled_from(FAULTS))
    def run_due_jobs(self, fault):
        if fault:
            self.harness.provider.fault(self.charge, fault)
        self.harness.run_due_jobs()

    @rule(hours=st.sampled_from([0.1, 2, 25, 73]))
    def advance_clock(self, hours):
        """Expires both actions and idempotency keys, because the simulator shares this process's clock."""
        self.clock.enter_context(self.harness.travel_forward(hours=hours))

    @precondition(lambda self: self.harness.get_refunded_amounts(self.order))
    @rule(offset=ACTION_OFFSETS)
    def fail_refund_late(self, offset):
        refunds = self.harness.provider.refunds(self.charge)
        self.harness.provider.settle(refunds[offset % len(refunds)]["id"], "failed")
        request_payment_sync("stripe", [self.charge])

    def submit_decision(self, client, verb, offset):
        action = self.proposed_actions[-1 - offset % len(self.proposed_actions)]
        status = client.submit_decision(verb, action).status_code
        assert status in (200, 409)
        if status == 200:
            self.accepted_decisions[verb].add(action["id"])

    def list_provider_refunds(self):
        return [
            (refund["metadata"][STEP_METADATA_KEY].split(":")[0], refund)
            for refund in self.harness.provider.refunds(self.charge)
        ]

    @invariant()
    def assert_refunds_are_unique_and_authorized(self):
        refunds = self.list_provider_refunds()
        decisions = self.accepted_decisions
        proposed_cents = {action["id"]: action["amount_cents"] for action in self.proposed_actions}
        assert len(refunds) == len(dict(refunds))
        for action_id, refund in refunds:
            assert refund["amount"] == proposed_cents[action_id]
            assert action_id in decisions["confirm"] - decisions["reject"] - decisions["withdraw"]
            assert refund["amount"] <= AUTO_APPROVAL_LIMIT_CENTS or action_id in decisions["approve"]

    @invariant()
    def assert_committed_total_is_within_payment(self):
        committed_states = ["awaiting_approval", "approved", "executing", "unknown", "pending", "succeeded"]
        committed_actions = self.get_actions().filter(state__in=committed_states)
        assert sum(action.amount_cents for action in committed_actions) <= PAID_CENTS

    def get_actions(self):
        return Action.objects.filter(subject=self.order["number"])

    def teardown(self):
        """With no further input, every action reaches a terminal state, and our ledger matches the provider's."""
        with self.clock:
            for _ in range(30):
                self.harness.run_due_jobs()
                if not any(action.is_open for action in self.get_actions()):
                    break
                self.advance_clock(25)
            self.assert_refunds_are_unique_and_authorized()
            states = {str(action.pk): action.state for action in self.get_actions()}
            refunds = self.list_provider_refunds()
            paid_cents = {
                action_id: refund["amount"] for action_id, refund in refunds if refund["status"] == "succeeded"
            }
            assert {action_id for action_id, state in states.items() if state == "succeeded"} == set(paid_cents)
            assert self.harness.get_order(self.order)["payments"][0]["refunded_cents"] == sum(paid_cents.values())
            self.final_states.update(states.values())


def test_a_refund_is_paid_at_most_once_and_only_when_authorized(harness):
    final_states = set()
    run_settings = settings(max_examples=25, stateful_step_count=14, suppress_health_check=list(HealthCheck))

    run_state_machine_as_test(lambda: RefundStateMachine(harness, final_states), settings=run_settings)

    # Hypothesis also samples constants from the source, so the rarer final states that it reaches vary with the code.
    assert "succeeded" in final_states
    assert len(final_states & {"failed", "rejected", "withdrawn", "expired"}) >= 3
