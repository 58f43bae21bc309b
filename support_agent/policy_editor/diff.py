"""Diffs and merges policy documents."""

from calendar import day_name
from typing import Any, NamedTuple

from support_agent.core.money import format_money
from support_agent.policy.document import Policy
from support_agent.policy_editor.labels import LIMIT_LABELS, SETTING_LABELS


class PolicyChange(NamedTuple):
    label: str
    before: str
    after: str


def diff_policies(before: Policy, after: Policy) -> list[PolicyChange]:
    old_values, new_values = _format_settings(before), _format_settings(after)
    labels = new_values | old_values
    changes = (PolicyChange(label, old_values.get(label, ""), new_values.get(label, "")) for label in labels)
    return [change for change in changes if change.before != change.after]


def rebase_draft(base: Policy, draft: Policy, newer: Policy) -> Policy:
    """Applies the changes from `base` to `draft` onto `newer`, so that neither admin's edits are lost."""
    return Policy.model_validate(_merge_values(base.model_dump(), draft.model_dump(), newer.model_dump()))


def _merge_values(base: Any, draft: Any, newer: Any) -> Any:
    if draft == base:
        return newer
    # `opens` and `closes` are merged as a unit: one from each admin could put `closes` before `opens`.
    if not all(isinstance(value, dict) for value in (base, draft, newer)) or "opens" in draft:
        return draft
    merged = {key: _merge_values(base.get(key), draft.get(key), newer.get(key)) for key in newer | draft}
    return {key: value for key, value in merged.items() if value is not None}


def _format_settings(policy: Policy) -> dict[str, str]:
    values = {
        f"{LIMIT_LABELS[name]} ({currency})": format_money(cents, currency)
        for currency, limits in policy.limits.items()
        for name, cents in limits
    }
    values |= {label: str(getattr(policy, name)) for name, label in SETTING_LABELS.items()}
    for day, hours in sorted(policy.opening_hours.items()):
        values[f"Hours on {day_name[day]}"] = f"{hours.opens:%H:%M}–{hours.closes:%H:%M}"
    return values
