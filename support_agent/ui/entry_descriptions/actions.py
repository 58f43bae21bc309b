"""Describes an action's entries: verdicts, transitions, decisions, provider calls and follow-ups."""

from approvals.journal.models import Entry
from approvals.states import State
from support_agent.core.money import format_money
from support_agent.ui.entry_descriptions.base import (
    Details,
    EntryDescriber,
    EntryDescription,
    build_staff_notes,
    get_entry_actor_label,
)
from support_agent.ui.labels import get_tool_label, humanize_name

DECISION_PHRASES = {
    "confirmed": "confirmed the request",
    "approved": "approved the request",
    "rejected": "rejected the request",
    "reopened": "lifted the rejection",
    "paused": "paused the expiry to ask the customer",
    "resumed": "let the expiry run again",
    "check_now": "asked for another check with the provider",
    "return_received": "marked the returned goods as received",
    "return_closed": "closed the return with no refund",
}
STAGE_LABELS = {"proposal": "At proposal", "confirmation": "At confirmation", "recheck": "At the last check"}
PROVIDER_OUTCOME_LABELS = {
    "succeeded": "done",
    "pending": "accepted, not yet done",
    "unknown": "no clear answer",
    "by_hand": "left for staff to do by hand",
}


def describe_verdict(entry: Entry, details: Details) -> EntryDescription:
    approval_count = details.get("approvals_needed", 0)
    approvals = "one approval" if approval_count == 1 else f"{approval_count} approvals"
    ruling = {
        "allow": "needed no approval",
        "review": f"needed {approvals}",
        "deny": "refused the request",
    }[entry.outcome]
    stage = STAGE_LABELS[details.get("stage", "proposal")]
    version = details["policy_version"]
    notes = [f"{rule['reason']} (Rule “{rule['rule']}”, policy version {version})" for rule in details["rules"]]
    return EntryDescription(f"{stage}, the rules {ruling}", notes=notes or [f"Policy version {version}"])


def describe_transition(entry: Entry, details: Details) -> EntryDescription:
    if "digest" in details:
        amount = f" ({format_money(details['amount_cents'], details['currency'])})" if details["amount_cents"] else ""
        headline = f"{get_entry_actor_label(entry)} proposed the {get_tool_label(entry.tool).lower()}{amount}"
        return EntryDescription(headline, details.get("preview", {}).get("summary", ""), "The customer's card")
    headline = f"The request is now: {dict(State.choices)[entry.outcome].lower()}"
    return EntryDescription(headline, details.get("text", ""), "The customer was shown", build_staff_notes(entry))


def describe_decision(entry: Entry, details: Details) -> EntryDescription:
    headline = f"{get_entry_actor_label(entry)} {DECISION_PHRASES[entry.outcome]}"
    return EntryDescription(headline, details.get("reason", ""), "Reason")


def describe_provider_call(entry: Entry, details: Details) -> EntryDescription:
    notes = [f"{name.capitalize()}: {details[name]}" for name in ("reference", "problem") if details.get(name)]
    if entry.outcome in ("read", "changed"):
        reply = details["reply"]
        verb = "described" if entry.outcome == "read" else "reported a change to"
        summary = f"Refunds so far: {len(reply['refunds'])}. {'Disputed' if reply['disputed'] else 'Not disputed'}."
        return EntryDescription(f"The provider {verb} payment {reply['charge']}", notes=[summary])
    if entry.outcome == "unavailable":
        return EntryDescription("The outside system could not be reached", notes=notes)
    outcome = PROVIDER_OUTCOME_LABELS.get(entry.outcome) or humanize_name(entry.outcome).lower()
    return EntryDescription(f"{details['step']}: {outcome}", notes=notes + build_staff_notes(entry))


def describe_follow_up(entry: Entry, details: Details) -> EntryDescription:
    headline = f"{get_entry_actor_label(entry)} {entry.outcome} follow-up {details['reference']}"
    return EntryDescription(headline, notes=[details["summary"]])


ACTION_DESCRIBERS: dict[str, EntryDescriber] = {
    "verdict": describe_verdict,
    "action": describe_transition,
    "decision": describe_decision,
    "provider_call": describe_provider_call,
    "follow_up": describe_follow_up,
}
