from typing import Any, ClassVar, Literal

from django import forms
from django.core.exceptions import BadRequest

from approvals.models import Action
from support_agent.agent.models import Conversation
from support_agent.dashboard.presenters.detail import InboxDetail
from support_agent.staff.models import User


class InboxForm(forms.Form):
    operation: ClassVar[str]
    label: ClassVar[str]
    success_message: ClassVar[str]
    shortcut: ClassVar[str] = ""
    tone: ClassVar[str] = ""
    # "popover" opens for input or confirmation, "button" submits on click, and "inline" is always visible.
    layout: ClassVar[Literal["popover", "button", "inline"]] = "popover"

    def __init__(self, detail: InboxDetail, staff: User, target_id: int | None = None, data: Any = None) -> None:
        """`target_id` is a step's index or a follow-up's id, for a form that can appear several times on a page."""
        self.detail = detail
        self.staff = staff
        self.target_id = target_id
        # The form's HTML id, and the value of its posted `move` field.
        self.name = self.operation if target_id is None else f"{self.operation}-{target_id}"
        super().__init__(data, auto_id=f"{self.name}-%s", label_suffix="")
        self.configure_fields()

    def configure_fields(self) -> None:
        """Adds the fields and initial values that depend on `detail`."""

    def run(self) -> Action | None:
        """Calls the service. Returns an action if the view should redirect to it."""
        raise NotImplementedError

    @property
    def submit_label(self) -> str:
        return self.label

    @property
    def explanation(self) -> str:
        return ""

    @property
    def action(self) -> Action:
        if self.detail.action is None:
            raise BadRequest("That can only be done on the page of a request.")
        return self.detail.action

    @property
    def conversation(self) -> Conversation:
        if self.detail.conversation is None:
            raise BadRequest("That can only be done on a page with a chat.")
        return self.detail.conversation
