"""Form fields for amounts and free text."""

import re
from decimal import Decimal
from typing import Any

from babel.numbers import get_currency_symbol
from django import forms

from support_agent.agent.masking import mask_card_numbers
from support_agent.core.money import MAX_CENTS, format_money, get_amount_increment, get_decimal_places, to_cents

CUSTOMER_VISIBLE_HELP = "The customer will read this."
STAFF_ONLY_HELP = "Only staff and auditors see this. The customer and the AI never do."


class MaskedTextField(forms.CharField):
    """Masks card numbers. `help_text` is required, and must state who can read the text."""

    def __init__(self, label: str, help_text: str, *, max_length: int = 4000, rows: int = 3) -> None:
        widget = forms.Textarea({"rows": rows}) if rows > 1 else forms.TextInput({"autocomplete": "off"})
        super().__init__(label=label, help_text=help_text, max_length=max_length, widget=widget)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def clean(self, value: Any) -> str:
        return mask_card_numbers(super().clean(value))


class AmountField(forms.Field):
    """Accepts major units with a decimal comma or point, and cleans to cents."""

    def __init__(self, currency: str, *, label: str = "Amount", **options: Any) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        super().__init__(label=f"{label} in {currency}", widget=widget, **options)
        self.currency = currency

    def to_python(self, value: Any) -> int | None:
        if not (text := (value or "").strip()):
            return None
        text = text.removeprefix(get_currency_symbol(self.currency, "en_US")).lstrip()
        # Thousands separators are rejected: "1,000" is 1000 in some locales and 1 in others.
        decimals = get_decimal_places(self.currency)
        if not re.fullmatch(r"\d{1,12}" + (rf"([.,]\d{{1,{decimals}}})?" if decimals else ""), text):
            example = f"1250.{'5'.ljust(decimals, '0')}" if decimals else "1250"
            examples = f"{example} or {example.replace('.', ',')}" if decimals else example
            raise forms.ValidationError(f"Write it like {examples}, with no sign or thousands separator.")
        cents = to_cents(Decimal(text.replace(",", ".")), self.currency)
        if cents % (increment := get_amount_increment(self.currency)):
            raise forms.ValidationError(f"It must be a multiple of {format_money(increment, self.currency)}.")
        if cents > MAX_CENTS:
            raise forms.ValidationError(f"It can be {format_money(MAX_CENTS, self.currency)} at most.")
        return cents
