from datetime import date
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

MAX_PERIOD_DAYS = 731
DATE_VALIDATORS = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(2200, 1, 1))]


class PeriodForm(forms.Form):
    start = forms.DateField(label="From", validators=DATE_VALIDATORS, widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label="To", validators=DATE_VALIDATORS, widget=forms.DateInput({"type": "date"}))

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and start > end:
            raise forms.ValidationError("The period must not end before it starts.")
        if start and end and (end - start).days >= MAX_PERIOD_DAYS:
            raise forms.ValidationError("The period can be two years at most.")
        return self.cleaned_data
