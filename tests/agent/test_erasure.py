import io
from pathlib import Path
from uuid import UUID

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from approvals.exceptions import Conflict
from approvals.journal.seals import seal_chains
from approvals.journal.verification.services import verify_journal
from approvals.models import Action
from support_agent.agent.models import Conversation, Photo
from support_agent.agent.services.conversations import add_customer_message, start_conversation
from support_agent.agent.services.erasure import erase_customer
from support_agent.agent.services.escalation import add_note, add_staff_message
from support_agent.agent.services.turns import run_turn
from support_agent.chat.models import EmailCode
from support_agent.shop.models import Customer
from support_agent.shop.signals import pre_erase
from tests.support.harness import assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use

# All personal data in these tests contains `MARKER`, so one search finds every copy.
MARKER = "quillon"
EMAIL = f"{MARKER}@example.org"
ADDRESS = {"name": f"Ada {MARKER}", "line1": f"1 {MARKER} Lane", "city": "Leeds", "postal_code": "LS1", "country": "GB"}
PERSONAL_DATA = {
    "customer": {"email": EMAIL, "name": f"Ada {MARKER}"},
    "shipping_address": ADDRESS,
    "note": f"Leave it with Mr {MARKER}",
    "shipments": [{"carrier": "DHL", "tracking_number": f"{MARKER}-1"}],
}


def find_columns_with(text):
    matches = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f'SELECT * FROM "{table}"')
            columns = [f"{table}.{column[0]}" for column in cursor.description]
            for row in cursor.fetchall():
                matches |= {column for column, value in zip(columns, row, strict=True) if text in str(value).lower()}
    return matches


def run_erase_command(email_or_id=EMAIL):
    call_command("erase_customer", email_or_id, "--yes", stdout=io.StringIO())


@pytest.fixture
def chat(harness):
    """A conversation whose customer has `MARKER` in every column that stores personal data."""
    delivered = harness.create_order(build_line("desk", 45000, 3), **PERSONAL_DATA)
    unshipped = harness.create_order(status="unshipped", **PERSONAL_DATA)
    chat = harness.start_chat(delivered)
    tool_uses = [build_tool_use("search_policy", query=MARKER), build_tool_use(MARKER)]
    chat.run_turn(f"I am {MARKER}", *tool_uses, f"Hello {MARKER}")
    chat.run_turn("Well?", f"{MARKER}, I have refunded $900 to your card.")
    harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(delivered, 4000, idempotency_key=MARKER)))
    address_change = build_tool_use("change_address", order_id=unshipped["number"], address=ADDRESS | {"city": "Ely"})
    harness.approve_and_execute(chat.propose_and_confirm(address_change))
    refund = chat.propose_and_confirm(build_refund_call(delivered, 45000))
    assert_ok(harness.sam.submit_decision("reject", refund, reason=f"Not again, {MARKER}"))
    chat.propose_and_confirm(build_refund_call(delivered, 30000, "other"))
    chat.run_turn("A person, please", build_tool_use("escalate_to_human", summary=f"{MARKER} is upset"))
    conversation = Conversation.objects.get()
    add_note(conversation, harness.sam.user, f"Rang {MARKER}")
    add_staff_message(conversation, harness.sam.user, f"Dear {MARKER}")
    Photo.objects.create(conversation=conversation, jpeg=MARKER.encode())
    EmailCode.objects.create(email=EMAIL, expires_at=timezone.now())
    chat.orders = [delivered, unshipped]
    return chat


def test_erasure_leaves_no_copy_in_any_column_and_does_not_affect_other_customers(harness, chat):
    other_order = harness.create_order()
    other_chat = harness.start_chat(other_order)
    other_chat.run_turn("I am Brontë")
    before = other_chat.get_conversation()["messages"], harness.get_order(other_order)
    harness.auditor.get(f"/journal.csv?customer={EMAIL}").getvalue()
    assert len(find_columns_with(MARKER)) >= 11

    run_erase_command(f" {EMAIL.upper()}")

    assert find_columns_with(MARKER) == set()
    assert (other_chat.get_conversation()["messages"], harness.get_order(other_order)) == before
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        assert not any(MARKER.encode() in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))


def test_amounts_decisions_and_timestamps_are_kept_and_pages_still_render(harness, chat, auditor, create_staff_client):
    def fetch_entry_labels():
        entries = assert_ok(harness.auditor.get(f"/journal?conversation={chat.id}&limit=500"))["results"]
        return [[entry[name] for name in ("at", "kind", "actor", "outcome")] for entry in entries]

    before = fetch_entry_labels()
    seal_chains()

    run_erase_command()

    assert fetch_entry_labels()[: len(before)] == before
    assert verify_journal().problems == []
    actions = assert_ok(harness.sam.get(f"/conversations/{chat.id}"))["actions"]
    states = [assert_ok(harness.sam.get(f"/actions/{action['id']}"))["state"] for action in actions]
    assert states == ["succeeded", "succeeded", "rejected", "withdrawn"]
    assert [action["amount_cents"] for action in actions] == [4000, 0, 45000, 30000]
    assert harness.get_order(chat.orders[0])["payments"][0]["refunded_cents"] == 4000
    assert (chat.get(f"/conversations/{chat.id}").status_code, harness.get_open_follow_up_kinds()) == (401, [])
    timeline = auditor.get(f"/audit/conversations/{chat.id}/")
    assert all(text in timeline.content.decode() for text in ("sam rejected", "($450.00)", "Content erased"))
    call_seq = next(line.entry.seq for line in timeline.context["rows"] if line.entry.kind == "model_call")
    for path in ("", "money/", f"conversations/{chat.id}/calls/{call_seq}/"):
        assert auditor.get(f"/audit/{path}").status_code == 200


def test_a_failure_rolls_back_the_whole_erasure(harness, chat):
    def failing_receiver(**_):
        raise OSError("the disk is full")

    before = find_columns_with(MARKER)
    pre_erase.connect(failing_receiver)
    try:
        with pytest.raises(OSError, match="full"):
            run_erase_command()
    finally:
        pre_erase.disconnect(failing_receiver)

    assert find_columns_with(MARKER) == before
    assert not Action.objects.filter(state="withdrawn").exists()


def test_a_running_turn_stores_nothing_after_the_erasure(harness):
    chat = harness.start_chat(harness.create_order(**PERSONAL_DATA))

    def erase_during_model_call():
        run_erase_command()
        connection.close()
        return f"Of course, {MARKER}"

    chat.run_turn(f"I am {MARKER}", erase_during_model_call)
    run_turn(UUID(chat.id))

    assert (len(harness.model.requests), find_columns_with(MARKER)) == (1, set())


def test_a_message_authenticated_before_the_erasure_is_rejected(harness):
    harness.start_chat(harness.create_order(**PERSONAL_DATA))
    conversation = Conversation.objects.get()
    run_erase_command()

    with pytest.raises(Conflict):
        add_customer_message(conversation, f"I am {MARKER}", "1")

    assert find_columns_with(MARKER) == set()


def test_an_order_update_does_not_restore_erased_data(harness):
    order = harness.create_order(**PERSONAL_DATA)
    run_erase_command()

    harness.update_order(order, status="cancelled")

    assert (harness.get_order(order)["status"], find_columns_with(MARKER)) == ("cancelled", set())


def test_a_return_blocks_the_erasure_until_it_is_refunded(harness):
    order = harness.create_order(build_line("desk", 45000), **PERSONAL_DATA)
    action = harness.start_chat(order).propose_and_confirm(
        build_tool_use("return_items", order_id=order["number"], items=[{"sku": "desk", "quantity": 1}])
    )
    harness.approve_and_execute(action)
    with pytest.raises(CommandError, match="is open: receive or close it first"):
        run_erase_command()

    refund = assert_ok(harness.shop.post(f"/returns/{action['id']}/receive"))
    with pytest.raises(CommandError, match=f"Request {refund['id']} .* is not finished"):
        run_erase_command()

    assert harness.approve_and_execute(refund) == "succeeded"
    run_erase_command()
    assert find_columns_with(MARKER) == set()


def test_a_pending_manual_step_blocks_the_erasure(harness, settings):
    settings.SHOP_ENDPOINT_URL = ""
    order = harness.create_order(status="unshipped", **PERSONAL_DATA)
    change = build_tool_use("change_address", order_id=order["number"], address=ADDRESS | {"city": "Ely"})
    assert harness.approve_and_execute(harness.start_chat(order).propose_and_confirm(change)) == "pending"

    with pytest.raises(Conflict, match="change_address"):
        erase_customer(Customer.objects.get(), actor="shopify")


def test_a_refund_pending_at_the_provider_completes_after_the_erasure(harness):
    order = harness.create_order(**PERSONAL_DATA)
    charge = order["payments"][0]["reference"]
    harness.provider.fault(charge, "pending")
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 4000))
    assert harness.approve_and_execute(action) == "pending"

    run_erase_command()
    harness.provider.settle(harness.provider.refunds(charge)[0]["id"])
    with harness.travel_forward(days=1):
        harness.run_due_jobs()

    assert (harness.get_state(action), find_columns_with(MARKER), verify_journal().problems) == ("succeeded", set(), [])


def test_the_command_requires_a_known_customer_and_confirmation(harness, monkeypatch):
    harness.create_order(**PERSONAL_DATA)
    with pytest.raises(CommandError, match="No customer has the email"):
        run_erase_command("")
    with pytest.raises(CommandError, match="add --yes"):
        call_command("erase_customer", EMAIL)
    stdin = io.StringIO("no\n")
    stdin.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", stdin)
    with pytest.raises(CommandError, match="Nothing was erased"):
        call_command("erase_customer", EMAIL)

    assert Customer.objects.get().email == EMAIL


def test_a_guest_is_erased_by_customer_id(harness):
    guest = Customer.objects.create()
    conversation = start_conversation(guest)
    add_customer_message(conversation, f"I am {MARKER}", "1")
    harness.run_due_jobs()
    assert find_columns_with(MARKER)

    run_erase_command(str(guest.pk))

    assert find_columns_with(MARKER) == set()
    call_command("verify_log", stdout=io.StringIO())
    with pytest.raises(CommandError, match="erased already"):
        run_erase_command(str(guest.pk))
