"""Forms that decide on an action."""

from django import forms

from approvals.services.votes import approve_action, reject_action, reopen_action
from support_agent.agent.services.escalation import ask_customer
from support_agent.core.money import format_money
from support_agent.dashboard.forms.base import InboxForm
from support_agent.dashboard.forms.fields import CUSTOMER_VISIBLE_HELP, AmountField, MaskedTextField
from support_agent.policy.rules import PAYOUT_TOOLS
from support_agent.tools.services.offers import make_counter_offer
from support_agent.ui.labels import get_tool_label


class DigestForm(InboxForm):
    """Posts the rendered action's `digest`, so that the decision applies only to what the page showed."""

    digest = forms.CharField(widget=forms.HiddenInput)

    def configure_fields(self) -> None:
        self.initial["digest"] = self.action.digest


class ApproveForm(DigestForm):
    operation = "approve"
    label = "Approve"
    success_message = "Your approval is recorded."
    shortcut = "a"
    tone = "primary"

    @property
    def submit_label(self) -> str:
        return f"Approve: {self.action.preview.get('summary') or get_tool_label(self.action.tool)}"

    @property
    def explanation(self) -> str:
        if self.action.approvals_needed > len(self.detail.votes) + 1:
            return "Nothing is sent until another supervisor has approved it too."
        return "The order is checked once more, and then it is carried out. This cannot be undone."

    def run(self) -> None:
        approve_action(self.action, self.cleaned_data["digest"], self.staff)


class RejectForm(DigestForm):
    operation = "reject"
    label = "Reject"
    success_message = "Rejected. The customer has been told."
    shortcut = "r"
    tone = "danger"
    submit_label = "Reject the request"
    explanation = "The AI cannot ask for the same again, for any amount, until staff lift the rejection."

    reason = MaskedTextField("Reason", CUSTOMER_VISIBLE_HELP)

    def run(self) -> None:
        reject_action(self.action, self.cleaned_data["digest"], self.staff, self.cleaned_data["reason"])


class CounterOfferForm(DigestForm):
    operation = "counter"
    label = "Counter-offer"
    success_message = "The offer is with the customer."
    shortcut = "c"
    submit_label = "Send the offer"
    field_order = ["tool", "amount", "reason"]

    tool = forms.ChoiceField(label="Offer", choices=lambda: [(name, get_tool_label(name)) for name in PAYOUT_TOOLS])
    reason = MaskedTextField("Reason", CUSTOMER_VISIBLE_HELP)

    def configure_fields(self) -> None:
        super().configure_fields()
        self.initial["tool"] = self.action.tool
        self.fields["amount"] = AmountField(self.action.currency, help_text="The customer sees this on a new card.")
        self.order_fields(self.field_order)

    @property
    def explanation(self) -> str:
        amount = format_money(self.action.amount_cents, self.action.currency)
        return (
            f"This declines the {amount}. Your offer carries your approval, and waits for the customer to confirm it."
        )

    def clean_amount(self) -> int:
        if not (cents := int(self.cleaned_data["amount"])):
            raise forms.ValidationError("To offer nothing, reject the request.")
        return cents

    def run(self) -> None:
        data = self.cleaned_data
        make_counter_offer(
            self.action,
            data["digest"],
            self.staff,
            tool=data["tool"],
            amount_cents=data["amount"],
            reason=data["reason"],
        )


class QuestionForm(InboxForm):
    operation = "ask"
    label = "Ask the customer"
    success_message = "Your question is with the customer."
    shortcut = "q"
    submit_label = "Send the question"
    explanation = "The expiry is paused until they answer, for a week at most."

    question = MaskedTextField("Question", CUSTOMER_VISIBLE_HELP)

    def run(self) -> None:
        ask_customer(self.action, self.staff, self.cleaned_data["question"])


class ReopenForm(InboxForm):
    operation = "reopen"
    label = "Lift the rejection"
    success_message = "The customer may ask again."
    explanation = "Nothing is paid or changed. The customer may then ask again, and the rules apply as usual."

    def run(self) -> None:
        reopen_action(self.action, self.staff)
