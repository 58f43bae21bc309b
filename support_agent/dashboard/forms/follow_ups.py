"""Forms that resolve follow-ups: manual steps, unknown outcomes, returns and other kinds."""

from django import forms
from django.core.exceptions import BadRequest

from approvals.exceptions import Conflict
from approvals.services.follow_ups import close_follow_up
from approvals.services.outcomes import complete_manual_step, request_immediate_retry
from approvals.steps import Step
from support_agent.dashboard.forms.base import InboxForm
from support_agent.dashboard.forms.fields import CUSTOMER_VISIBLE_HELP, MaskedTextField
from support_agent.tools.changes import sum_quantities
from support_agent.tools.services.returns import close_return, receive_return, require_open_return


class ManualStepForm(InboxForm):
    @property
    def step(self) -> Step:
        if self.target_id is None or self.target_id >= len(self.action.plan):
            raise BadRequest("This request has no such step.")
        return self.action.steps[self.target_id]


class CompleteStepForm(ManualStepForm):
    operation = "done"
    label = "Mark as done"
    success_message = "Recorded as done."
    shortcut = "d"
    tone = "primary"
    explanation = "Do it first: the customer is told that it has been done."

    reference = MaskedTextField(
        "Reference, such as the number of the transfer",
        "The customer does not see this. It stays in the audit log for good, so leave out personal details.",
        max_length=255,
        rows=1,
    )

    @property
    def submit_label(self) -> str:
        return f"Done: {self.step.label}"

    def run(self) -> None:
        note = self.cleaned_data["reference"]
        complete_manual_step(self.action, self.step.index, self.staff, succeeded=True, note=note)


class FailStepForm(ManualStepForm):
    operation = "could_not"
    label = "It cannot be done"
    success_message = "Recorded as failed."
    tone = "danger"
    submit_label = "Record that it failed"
    explanation = "The request fails, and the money that this step held is free again."

    cause = MaskedTextField("Cause", CUSTOMER_VISIBLE_HELP)

    def run(self) -> None:
        complete_manual_step(self.action, self.step.index, self.staff, succeeded=False, note=self.cleaned_data["cause"])


class RetryNowForm(InboxForm):
    operation = "check"
    label = "Check now"
    tone = "primary"
    layout = "button"
    success_message = "A worker is looking it up. It sends again only if nothing arrived, and under the same key."

    def run(self) -> None:
        request_immediate_retry(self.action, self.staff)


class ReceiveReturnForm(InboxForm):
    operation = "receive"
    label = "Receive the goods"
    success_message = "The goods are recorded as received."
    tone = "primary"
    submit_label = "Receive and refund what arrived"
    explanation = "A return is received once. What you leave out is not refunded, and the customer sees the list."

    def configure_fields(self) -> None:
        if (opened_return := self.detail.opened_return) is None:
            raise BadRequest("This request has not opened a return.")
        # After receipt, `parts` holds only what arrived, so field validation would hide the real conflict.
        require_open_return(opened_return)
        names = {part["sku"]: part["name"] for part in opened_return.parts}
        self.expected_quantities = sum_quantities((part["sku"], part["quantity"]) for part in opened_return.parts)
        for index, (sku, quantity) in enumerate(self.expected_quantities.items()):
            label = f"{names[sku]} ({sku}), of {quantity}"
            self.fields[f"count{index}"] = forms.IntegerField(
                label=label, min_value=0, max_value=quantity, initial=quantity
            )

    def run(self) -> None:
        quantities = {sku: self.cleaned_data[f"count{index}"] for index, sku in enumerate(self.expected_quantities)}
        receive_return(self.action, self.staff, quantities)


class CloseReturnForm(InboxForm):
    operation = "close_return"
    label = "Close with no refund"
    success_message = "The return is closed."
    tone = "danger"
    explanation = "For goods that never came. The items and their money are free for another request."

    reason = MaskedTextField("Reason", CUSTOMER_VISIBLE_HELP)

    def run(self) -> None:
        close_return(self.action, self.staff, self.cleaned_data["reason"])


class ResolveFollowUpForm(InboxForm):
    operation = "resolve"
    label = "Mark as dealt with"
    success_message = "Marked as dealt with."
    layout = "button"

    def run(self) -> None:
        follow_up = next(follow_up for follow_up in self.detail.open_follow_ups if follow_up.pk == self.target_id)
        if not close_follow_up(follow_up.kind, follow_up.key, actor=self.staff.actor):
            raise Conflict("Someone else has just dealt with this.")
