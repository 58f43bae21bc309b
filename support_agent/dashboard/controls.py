"""Selects the forms that an inbox page offers. This is not authorization: the services validate each one again."""

import re
from dataclasses import dataclass

from django.core.exceptions import BadRequest
from django.http import QueryDict

from approvals.exceptions import Conflict, NotAllowed
from approvals.models import Action, FollowUp
from approvals.services.follow_ups import (
    ESCALATION_FOLLOW_UP,
    FAILED_STEP_FOLLOW_UP,
    MANUAL_STEP_FOLLOW_UP,
    STUCK_ACTION_FOLLOW_UP,
)
from approvals.services.votes import require_eligible_voter
from approvals.states import IN_PROGRESS_STATES, State
from approvals.steps import Step, StepStatus
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.dashboard.forms.base import InboxForm
from support_agent.dashboard.forms.conversations import HandBackForm, NoteForm, ReplyForm, TakeOverForm
from support_agent.dashboard.forms.decisions import ApproveForm, CounterOfferForm, QuestionForm, RejectForm, ReopenForm
from support_agent.dashboard.forms.follow_ups import (
    CloseReturnForm,
    CompleteStepForm,
    FailStepForm,
    ReceiveReturnForm,
    ResolveFollowUpForm,
    RetryNowForm,
)
from support_agent.dashboard.presenters.detail import InboxDetail
from support_agent.policy.rules import PAYOUT_TOOLS
from support_agent.shop.models import Payment, Return
from support_agent.shop.steps import get_payment_id
from support_agent.staff.models import User
from support_agent.tools.changes import RETURN_FOLLOW_UP
from support_agent.tools.registry import TOOLS
from support_agent.ui.labels import get_follow_up_label

FORM_CLASSES: dict[str, type[InboxForm]] = {
    form_class.operation: form_class
    for form_class in (
        ApproveForm,
        RejectForm,
        CounterOfferForm,
        QuestionForm,
        ReopenForm,
        CompleteStepForm,
        FailStepForm,
        RetryNowForm,
        ReceiveReturnForm,
        CloseReturnForm,
        ResolveFollowUpForm,
        TakeOverForm,
        HandBackForm,
        ReplyForm,
        NoteForm,
    )
}
# Matches `InboxForm.name`.
FORM_NAME_PATTERN = re.compile(r"(?P<operation>[a-z_]+)(?:-(?P<target_id>[0-9]{1,18}))?")
RETRYABLE_STATES = IN_PROGRESS_STATES | {State.APPROVED}


@dataclass(frozen=True)
class FollowUpCard:
    follow_up: FollowUp
    forms: list[InboxForm]
    step: Step | None = None
    payment: Payment | None = None

    @property
    def title(self) -> str:
        return get_follow_up_label(self.follow_up.kind)

    @property
    def has_reply_button(self) -> bool:
        return self.follow_up.kind in (ESCALATION_FOLLOW_UP, FAILED_STEP_FOLLOW_UP, WITHHELD_KIND)


class InboxControls:
    def __init__(self, detail: InboxDetail, staff: User) -> None:
        self.detail = detail
        self.staff = staff
        self.forms: dict[str, InboxForm] = {}
        action = detail.action
        self.vote_denial_reason = self._get_vote_denial_reason(action) if action else ""
        decision_classes = self._select_decision_classes(action) if action else []
        self.decision_forms = [self._add_form(form_class) for form_class in decision_classes]
        self.follow_up_cards = [self._build_follow_up_card(follow_up) for follow_up in detail.open_follow_ups]
        self.takeover_forms = self._add_takeover_forms()
        if detail.is_writable:
            self._add_form(ReplyForm)
            self._add_form(NoteForm)

    def bind_form(self, data: QueryDict) -> InboxForm:
        """Binds `data` to the form that `data["move"]` names, and replaces the unbound form in `self.forms`.

        A form that the page no longer offers is still bound, so that its service can report the conflicting change.
        The exceptions are `ResolveFollowUpForm` and actions whose tool is not registered.
        """
        match = FORM_NAME_PATTERN.fullmatch(data.get("move", ""))
        if not match or match["operation"] not in FORM_CLASSES:
            raise BadRequest("move: that is not something that the inbox can do.")
        target_id = int(match["target_id"]) if match["target_id"] else None
        form = FORM_CLASSES[match["operation"]](self.detail, self.staff, target_id, data)
        if form.name not in self.forms:
            if isinstance(form, ResolveFollowUpForm):
                raise Conflict("This has been dealt with already, or has a next step of its own.")
            if self.detail.action and self.detail.action.tool not in TOOLS:
                raise Conflict(self.vote_denial_reason)
        self.forms[form.name] = form
        return form

    def _add_form(self, form_class: type[InboxForm], target_id: int | None = None) -> InboxForm:
        form = form_class(self.detail, self.staff, target_id)
        return self.forms.setdefault(form.name, form)

    def _get_vote_denial_reason(self, action: Action) -> str:
        if action.tool not in TOOLS:
            return "The tool that made this request is no longer installed."
        try:
            require_eligible_voter(action, self.staff)
        except NotAllowed as error:
            return str(error)
        return ""

    def _select_decision_classes(self, action: Action) -> list[type[InboxForm]]:
        can_vote = not self.vote_denial_reason
        if action.state == State.UNKNOWN:
            return [RetryNowForm]
        if action.state == State.REJECTED and can_vote and not action.reopened_at:
            return [ReopenForm]
        if action.state != State.AWAITING_APPROVAL:
            return []
        has_voted = any(vote.voter_id == self.staff.pk for vote in self.detail.votes)
        availability: dict[type[InboxForm], bool] = {
            ApproveForm: can_vote and not has_voted,
            RejectForm: can_vote,
            CounterOfferForm: can_vote and action.tool in PAYOUT_TOOLS,
            QuestionForm: self.detail.is_writable,
        }
        return [form_class for form_class, is_available in availability.items() if is_available]

    def _add_takeover_forms(self) -> list[InboxForm]:
        if (conversation := self.detail.conversation) is None:
            return []
        take_over_form = self._add_form(TakeOverForm)
        can_take_over = conversation.taken_over_by_id != self.staff.pk and self.detail.is_writable
        forms = [take_over_form] if can_take_over else []
        if conversation.taken_over_by_id:
            forms.append(self._add_form(HandBackForm))
        return forms

    def _build_follow_up_card(self, follow_up: FollowUp) -> FollowUpCard:
        action, ledger = self.detail.action, self.detail.ledger
        if follow_up.kind == ESCALATION_FOLLOW_UP and self.detail.conversation:
            forms = [*self._add_takeover_forms(), self._add_form(HandBackForm)]
            return FollowUpCard(follow_up, list(dict.fromkeys(forms)))
        if follow_up.kind == MANUAL_STEP_FOLLOW_UP and action and ledger:
            for step in action.steps:
                if step.get_idempotency_key(action.pk) == follow_up.key and step.progress == StepStatus.MANUAL:
                    payment = next((payment for payment in ledger.payments if payment.pk == get_payment_id(step)), None)
                    forms = [self._add_form(CompleteStepForm, step.index), self._add_form(FailStepForm, step.index)]
                    return FollowUpCard(follow_up, forms, step, payment)
        if follow_up.kind == STUCK_ACTION_FOLLOW_UP and action and action.state in RETRYABLE_STATES:
            return FollowUpCard(follow_up, [self._add_form(RetryNowForm)])
        if follow_up.kind == RETURN_FOLLOW_UP:
            opened_return = self.detail.opened_return
            if opened_return and opened_return.status == Return.Status.OPEN:
                return FollowUpCard(follow_up, [self._add_form(ReceiveReturnForm), self._add_form(CloseReturnForm)])
        return FollowUpCard(follow_up, [self._add_form(ResolveFollowUpForm, follow_up.pk)])
