"""Forms for the policy document and for articles."""

from calendar import day_name
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from support_agent.core.money import MAX_CENTS, format_money, is_currency, to_cents, to_major_units
from support_agent.policy.document import Policy, list_time_zones
from support_agent.policy.models import Article
from support_agent.policy_editor.labels import LIMIT_LABELS, SETTING_LABELS

MAX_CURRENCIES = 200


def _get_time_zone_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in list_time_zones()]


class BaseEditorForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class SettingsForm(BaseEditorForm):
    """The fields declare no bounds: `clean` validates against `Policy` and maps its errors to them."""

    customer_period_days = forms.IntegerField(help_text="A customer's refunds and credit add up over this time.")
    window_days = forms.IntegerField(help_text="Counted from delivery. Later requests are refused.")
    confirm_within_minutes = forms.IntegerField(help_text="Then an unconfirmed card expires.")
    decide_within_hours = forms.IntegerField(help_text="Then a waiting request expires, and a person is called.")
    return_within_days = forms.IntegerField(help_text="Customers are told this when a return opens.")
    return_address = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))
    shop_name = forms.CharField(required=False, help_text="Shown to customers.")
    time_zone = forms.ChoiceField(
        choices=_get_time_zone_choices, help_text="For opening hours, the daily limit and the overview."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, label in SETTING_LABELS.items():
            self.fields[name].label = label
        for day, weekday in enumerate(day_name):
            for boundary in ("opens", "closes"):
                widget = forms.TimeInput({"type": "time", "aria-label": f"{weekday} {boundary}"}, format="%H:%M")
                self.fields[f"{boundary}_{day}"] = forms.TimeField(required=False, widget=widget)

    @property
    def opening_hours_rows(self) -> Iterator[tuple[str, forms.BoundField, forms.BoundField]]:
        return ((weekday, self[f"opens_{day}"], self[f"closes_{day}"]) for day, weekday in enumerate(day_name))

    def clean_return_address(self) -> str:
        return "\n".join(self.cleaned_data["return_address"].splitlines())

    def clean(self) -> dict[str, Any]:
        values = {name: value for name, value in self.cleaned_data.items() if name in SETTING_LABELS}
        values["opening_hours"] = {}
        for day in range(7):
            hours = {boundary: self.cleaned_data.get(f"{boundary}_{day}") for boundary in ("opens", "closes")}
            if all(hours.values()):
                values["opening_hours"][day] = hours
            elif any(hours.values()):
                self.add_error(f"closes_{day}", "Give both times, or neither if the team is away.")
        try:
            Policy.model_validate(values)
        except ValidationError as error:
            for field_error in error.errors():
                name, *subpath = field_error["loc"]
                message = field_error["msg"].replace("Value error,", "It").replace("Input should", "It must")
                self.add_error(f"closes_{subpath[0]}" if subpath else str(name), f"{message}.")
        return values


def _build_limit_field(name: str) -> forms.DecimalField:
    widget = forms.TextInput({"inputmode": "decimal"})
    return forms.DecimalField(label=LIMIT_LABELS[name], min_value=0, max_digits=20, widget=widget)


class LimitsForm(BaseEditorForm):
    """Accepts amounts in major units, and cleans them to cents."""

    currency = forms.CharField(max_length=3, widget=forms.TextInput({"placeholder": "EUR"}))
    customer_cents = _build_limit_field("customer_cents")
    shop_daily_cents = _build_limit_field("shop_daily_cents")
    two_supervisors_above_cents = _build_limit_field("two_supervisors_above_cents")

    def clean_currency(self) -> str:
        if not is_currency(code := self.cleaned_data["currency"].upper()):
            raise forms.ValidationError("Enter a currency code such as USD.")
        return str(code)

    def clean(self) -> dict[str, Any]:
        if currency := self.cleaned_data.get("currency"):
            for name in LIMIT_LABELS.keys() & self.cleaned_data.keys():
                try:
                    self.cleaned_data[name] = _to_bounded_cents(self.cleaned_data[name], currency)
                except ValueError as error:
                    self.add_error(name, f"{error}.")
        return self.cleaned_data


def _to_bounded_cents(amount: Decimal, currency: str) -> int:
    if (cents := to_cents(amount, currency)) > MAX_CENTS:
        raise ValueError(f"It must be at most {format_money(MAX_CENTS, currency)}")
    return cents


LimitsFormSet = forms.formset_factory(LimitsForm, extra=0, can_delete=True, max_num=MAX_CURRENCIES, validate_max=True)


class PolicyForms:
    """The settings form and the limits formset, which together edit one `Policy`."""

    def __init__(self, policy: Policy, data: QueryDict | None = None) -> None:
        initial_hours = {
            f"{boundary}_{day}": time for day, hours in policy.opening_hours.items() for boundary, time in hours
        }
        initial_limits = [
            {"currency": currency, **{name: to_major_units(cents, currency) for name, cents in limits}}
            for currency, limits in policy.limits.items()
        ]
        self.settings_form = SettingsForm(data, initial=dict(policy) | initial_hours)
        # A bound formset gets no `initial`, because Django would skip an added row that equals its initial values.
        self.limits_formset = LimitsFormSet(data, prefix="limits", initial=None if data else initial_limits)

    def build_draft(self) -> Policy | None:
        """Returns None if any form has errors."""
        if not all([self.settings_form.is_valid(), self.limits_formset.is_valid()]):
            return None
        limits = {}
        for form in self.limits_formset:
            if (row := form.cleaned_data) and not row["DELETE"]:
                if row["currency"] in limits:
                    form.add_error("currency", "This currency is listed twice.")
                    return None
                limits[row["currency"]] = {name: row[name] for name in LIMIT_LABELS}
        return Policy.model_validate(self.settings_form.cleaned_data | {"limits": limits})


class ArticleForm(BaseEditorForm):
    title = forms.CharField(max_length=Article._meta.get_field("title").max_length)
    body = forms.CharField(
        label="Text",
        max_length=Article._meta.get_field("body").max_length,
        widget=forms.Textarea({"rows": 16}),
        help_text="Leave a blank line between paragraphs. The agent finds and quotes one paragraph at a time.",
    )
    revision = forms.IntegerField(min_value=0, max_value=10**9, initial=0, widget=forms.HiddenInput)

    def clean_body(self) -> str:
        return "\n".join(self.cleaned_data["body"].splitlines())
