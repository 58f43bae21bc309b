"""Forms that propose an action for a customer, with any action tool that the model is offered."""

from functools import cached_property
from typing import Any

from django import forms
from pydantic import ValidationError

from approvals.models import Action
from support_agent.dashboard.forms.argument_fields import ArgumentFieldBuilder, build_field_name
from support_agent.dashboard.forms.base import InboxForm
from support_agent.dashboard.presenters.balance import build_balance_rows
from support_agent.dashboard.presenters.detail import InboxDetail
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Customer, Order
from support_agent.shop.selectors.orders import find_customer_order
from support_agent.staff.models import User
from support_agent.tools.base import ActionTool
from support_agent.tools.registry import get_action_tool, get_offered_tools
from support_agent.tools.services.offers import propose_staff_action
from support_agent.ui.labels import humanize_name


def _get_tool_choices() -> dict[str, str]:
    return {name: tool.title for name, tool in get_offered_tools().items() if isinstance(tool, ActionTool)}


class ToolSelectionForm(forms.Form):
    """Precedes `RaiseActionForm`, whose currency and item choices depend on the order."""

    order = forms.CharField(max_length=100, widget=forms.TextInput({"list": "orders", "autocomplete": "off"}))
    what = forms.ChoiceField(label="Request", choices=_get_tool_choices, initial="issue_refund")

    def __init__(self, customer: Customer, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.customer = customer

    def clean_order(self) -> Order:
        if order := find_customer_order(self.customer.pk, self.cleaned_data["order"]):
            return order
        raise forms.ValidationError("This customer has no order with that number.")


class RaiseActionForm(InboxForm):
    operation = "raise"
    label = "Send to the customer to confirm"
    tone = "primary"
    layout = "inline"
    success_message = "The request is with the customer."
    explanation = (
        "The customer reads all of this on a card and must confirm it. Another supervisor then decides: you cannot."
    )

    def __init__(self, detail: InboxDetail, staff: User, order: Order, tool_name: str, data: Any = None) -> None:
        self.order = order
        self.tool = get_action_tool(tool_name)
        super().__init__(detail, staff, data=data)

    def configure_fields(self) -> None:
        schema = self.tool.Args.model_json_schema()
        preset = {"order_id": self.order.number, "currency": self.order.currency, "idempotency_key": self.operation}
        self.arguments = {name: value for name, value in preset.items() if name in schema["properties"]}
        editable = {name: subschema for name, subschema in schema["properties"].items() if name not in preset}
        self.field_builder = ArgumentFieldBuilder(self.order, schema.get("$defs", {}))
        self.read_arguments = self.field_builder.add_fields(schema | {"properties": editable})
        self.fields.update(self.field_builder.fields)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.from_order(self.order)

    @property
    def balance_rows(self) -> list[tuple[str, str]]:
        return build_balance_rows(self.ledger)

    @property
    def fieldsets(self) -> list[dict[str, Any]]:
        fieldsets = []
        for (heading, is_extra_row), names in self.field_builder.groups.items():
            fields = [self[name] for name in names]
            is_collapsed = is_extra_row and not any(field.data or field.field.required for field in fields)
            fieldsets.append({"heading": heading, "fields": fields, "is_collapsed": is_collapsed})
        return fieldsets

    def clean(self) -> None:
        if self.errors:
            return
        self.arguments |= self.read_arguments(self.cleaned_data)
        try:
            self.tool.Args.model_validate(self.arguments)
        except ValidationError as error:
            for field_error in error.errors():
                # Empty rows were dropped, so an index in `loc` may differ from the row's index in the form.
                path = tuple(key for key in field_error["loc"] if isinstance(key, str))
                message = field_error["msg"].removeprefix("Value error, ")
                if build_field_name(path) in self.fields:
                    self.add_error(build_field_name(path), message)
                else:
                    self.add_error(None, f"{humanize_name(' '.join(path)) or self.tool.title}: {message}")

    def run(self) -> Action:
        customer_id = self.conversation.customer_id
        return propose_staff_action(customer_id, self.conversation.pk, self.staff, self.tool.name, self.arguments)
