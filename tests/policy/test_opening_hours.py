from datetime import datetime

import pytest

from support_agent.policy.document import Policy
from support_agent.policy.opening_hours import describe_reply_time


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2027-01-04T08:00Z", "is in until 17:00 (Europe/Berlin) today"),
        ("2027-01-04T07:59Z", "is back today at 09:00"),
        ("2027-01-04T16:00Z", "is back tomorrow at 09:00"),
        ("2027-01-03T23:30Z", "is back today at 09:00"),  # already Monday in Berlin
        ("2027-01-05T16:00Z", "is back on Monday at 09:00"),
        ("2027-07-05T15:00Z", "is back tomorrow at 09:00"),  # summer time
    ],
)
def test_the_reply_time_uses_the_shops_time_zone(now, expected):
    hours = {"opens": "09:00", "closes": "17:00"}
    policy = Policy(time_zone="Europe/Berlin", opening_hours={0: hours, 1: hours})

    assert expected in describe_reply_time(policy, datetime.fromisoformat(now))


def test_the_reply_time_wraps_to_next_week_and_is_omitted_without_opening_hours():
    monday_night = datetime.fromisoformat("2027-01-04T20:00Z")
    monday_only_policy = Policy(opening_hours={0: {"opens": "09:00", "closes": "17:00"}})

    assert "is back next Monday at 09:00" in describe_reply_time(monday_only_policy, monday_night)
    assert describe_reply_time(Policy(), monday_night) == "They will reply here as soon as they can."
