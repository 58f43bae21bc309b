"""Describes when staff will reply, from the policy's opening hours."""

from datetime import datetime, timedelta

from support_agent.policy.document import Policy


def describe_reply_time(policy: Policy, now: datetime) -> str:
    local_now = now.astimezone(policy.zone)
    for days_ahead in range(8):
        day = local_now + timedelta(days=days_ahead)
        if (hours := policy.opening_hours.get(day.weekday())) is None:
            continue
        if days_ahead == 0 and hours.opens <= local_now.time() < hours.closes:
            return f"The team is in until {hours.closes:%H:%M} ({policy.time_zone}) today and will reply here."
        if days_ahead or local_now.time() < hours.opens:
            day_label = {0: "today", 1: "tomorrow", 7: f"next {day:%A}"}.get(days_ahead, f"on {day:%A}")
            return f"The team is back {day_label} at {hours.opens:%H:%M} ({policy.time_zone}) and will reply here."
    return "They will reply here as soon as they can."
