"""Describes administrative entries: sign-ins, staff and policy changes, notifications, exports and checks."""

from approvals.journal.models import Entry
from support_agent.ui.entry_descriptions.base import Details, EntryDescriber, EntryDescription, get_entry_actor_label

SIGN_IN_PHRASES = {"succeeded": "signed in", "signed_out": "signed out", "failed": "failed to sign in"}


def describe_sign_in(entry: Entry, details: Details) -> EntryDescription:
    name = f" as {details['user']}" if entry.outcome == "failed" and details.get("user") else ""
    return EntryDescription(f"{get_entry_actor_label(entry)} {SIGN_IN_PHRASES[entry.outcome]}{name}")


def describe_staff_change(entry: Entry, details: Details) -> EntryDescription:
    if entry.outcome == "added":
        return EntryDescription(f"{get_entry_actor_label(entry)} added {details['user']} as {details['role']}")
    change = ", ".join(details.get("changed", [entry.outcome])).replace("_", " ")
    headline = f"{get_entry_actor_label(entry)} changed the account of {details['user']}"
    return EntryDescription(headline, notes=[change.capitalize()])


def describe_reconciliation(entry: Entry, details: Details) -> EntryDescription:
    counts = f"Payments checked: {details['checked']:,}. Differences: {len(details['differences']):,}."
    return EntryDescription("Our records were compared with the provider's", notes=[counts])


def describe_notification(entry: Entry, details: Details) -> EntryDescription:
    if entry.outcome == "emailed":
        return EntryDescription("The customer was emailed the news that they had not read")
    return EntryDescription(f"A notice to {details['to']} was not delivered", notes=[details["problem"]])


def describe_policy_change(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} {entry.outcome} policy version {details['version']}")


def describe_article_change(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} {entry.outcome} the article “{details['title']}”")


def describe_export(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} exported {details['file']}")


def describe_erasure(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} erased customer {entry.owner}")


def describe_verification(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} verified the log", notes=details["problems"])


ADMINISTRATION_DESCRIBERS: dict[str, EntryDescriber] = {
    "sign_in": describe_sign_in,
    "staff": describe_staff_change,
    "reconciliation": describe_reconciliation,
    "notice": describe_notification,
    "policy": describe_policy_change,
    "article": describe_article_change,
    "export": describe_export,
    "erasure": describe_erasure,
    "verification": describe_verification,
}
