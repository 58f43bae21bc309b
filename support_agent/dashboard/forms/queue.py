"""Validates the query string that selects the queue's tab, filters, search text and page."""

from django import forms
from django.core.exceptions import BadRequest
from django.http import QueryDict

from approvals.states import State
from support_agent.dashboard.presenters.queue import TAB_LABELS
from support_agent.ui.labels import get_tool_labels


class QueueFilterForm(forms.Form):
    tab = forms.ChoiceField(choices=TAB_LABELS, required=False)
    q = forms.CharField(max_length=255, required=False)
    tool = forms.ChoiceField(choices=get_tool_labels, required=False)
    state = forms.ChoiceField(choices=State.choices, required=False)
    kind = forms.CharField(max_length=100, required=False)
    after = forms.CharField(max_length=500, required=False)


def parse_queue_params(query: QueryDict) -> dict[str, str]:
    """Returns the non-empty parameters. Raises `BadRequest` if one is invalid."""
    form = QueueFilterForm(query)
    if not form.is_valid():
        raise BadRequest(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    return {name: value for name, value in form.cleaned_data.items() if value}
