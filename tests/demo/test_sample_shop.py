from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from support_agent.demo.history.generation import build_schedule
from support_agent.demo.history.scripts import RECENT_SCRIPTS
from support_agent.demo.sample_shop import load_demo_shop
from support_agent.shop.models import Order
from support_agent.staff.models import User


def test_refreshing_order_dates_reopens_the_refund_window_and_preserves_changes(chat, harness):
    chat.get_reply("Send A-1876 to 5 Oak Street, Salem, OR 97301", "I was charged twice for A-1842")
    chat.confirm_actions()
    chat.approve_actions(User.objects.create(username="sofia", role="supervisor"))
    chat.process_actions()
    with harness.travel_forward(days=60):
        assert "window" in chat.get_reply("The espresso machine is broken")
        load_demo_shop().refresh_order_dates()
        assert "press Confirm" in chat.get_reply("The espresso machine is broken. Please refund it.")
        assert "no open duplicate" in chat.get_reply("I was charged twice for A-1842")
        assert Order.objects.get(pk="A-1876").shipping_address["city"] == "Salem"


@pytest.mark.parametrize("hour", [0, 7, 8, 9, 23])
def test_the_schedule_is_in_the_past_and_only_recent_scripts_can_run_today(hour):
    now = datetime(2027, 3, 15, hour, 5, tzinfo=UTC)
    zone = load_demo_shop().policy.zone
    schedule = build_schedule(now, Random(0))
    assert all(now - timedelta(days=30) < scheduled.starts_at < scheduled.deadline <= now for scheduled in schedule)
    midnight = datetime.combine(now.astimezone(zone).date(), datetime.min.time(), zone)
    assert {scheduled.script for scheduled in schedule if scheduled.deadline > midnight} == set(RECENT_SCRIPTS)
