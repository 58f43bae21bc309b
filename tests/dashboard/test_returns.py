import pytest

from approvals.exceptions import Conflict, NotAllowed
from approvals.models import Action
from support_agent.shop.models import Product, Variant
from support_agent.tools.services.returns import close_return, receive_return
from tests.support.harness import build_line, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


@pytest.fixture
def open_return(harness):
    """An open return of three $10 mugs and a $20 bowl, from an order with a $5 discount."""
    harness.set_policy(return_address="1 Depot Way")
    order = harness.create_order(build_line("mug", 1000, 3), build_line("bowl", 2000), discount_cents=500)
    chat = harness.start_chat(order)
    items = [{"sku": "mug", "quantity": 3}, {"sku": "bowl", "quantity": 1}]
    action = chat.propose_and_confirm(build_tool_use("return_items", order_id=order["number"], items=items))
    assert harness.approve_and_execute(action) == "succeeded"
    return order, chat, action


def test_receiving_everything_refunds_what_was_paid(harness, sam, open_return):
    order, chat, action = open_return
    [follow_up_url] = sam.list_row_urls(tab="attention")
    assert "3 × Mug" in sam.get_text(follow_up_url)
    assert sam.get_form_names(follow_up_url) == {"receive", "close_return"}

    sam.submit_form(follow_up_url, "receive", count0=3, count1=1)
    harness.run_due_jobs()

    assert (harness.get_refunded_amounts(order), harness.get_open_follow_up_kinds()) == ([4500], [])
    assert sam.get_form_names(action) == set()
    assert "have arrived" in chat.get_messages("system")[-1]


def test_a_partial_receipt_refunds_its_share_and_releases_the_other_items(harness, sam, open_return):
    order, chat, action = open_return
    sam.submit_form(action, "receive", count0=2, count1=0)
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [1800]

    remaining_items = [{"sku": "mug", "quantity": 1}, {"sku": "bowl", "quantity": 1}]
    second_return = chat.propose_action(build_tool_use("return_items", order_id=order["number"], items=remaining_items))
    assert second_return["amount_cents"] == 2700


def test_a_second_receipt_with_other_quantities_reports_that_the_return_was_received(harness, sam, sue, open_return):
    order, _, action = open_return
    sam.submit_form(action, "receive", count0=2, count1=0)

    assert "already received" in sue.submit_expecting_error(action, "receive", count0=3, count1=1)
    assert "already received" in sue.submit_expecting_error(action, "receive", count0=2, count1=1)
    assert "already received" in sue.submit_expecting_error(action, "close_return", reason="Never came")
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [1800]


def test_concurrent_receipts_by_api_and_inbox_create_one_refund(harness, sam, open_return):
    order, _, action = open_return
    shop = harness.shop
    run_concurrently(
        lambda: sam.post(action, "receive", count0=3, count1=1), lambda: shop.post(f"/actions/{action['id']}/receive")
    )
    harness.run_due_jobs()

    assert (harness.get_refunded_amounts(order), Action.objects.filter(tool="refund_return").count()) == ([4500], 1)


@pytest.mark.parametrize(
    "quantities", [{}, {"mug": 0}, {"mug": 4}, {"mug": -1}, {"mug": -1, "bowl": 1}, {"pan": 1}], ids=str
)
def test_invalid_quantities_leave_the_return_open(harness, open_return, quantities):
    with pytest.raises(Conflict, match="not the items"):
        receive_return(Action.objects.get(), harness.sam.user, quantities)
    assert harness.get_open_follow_up_kinds() == ["return"]


def test_closing_pays_nothing_notifies_the_customer_and_releases_the_amount(harness, sam, open_return):
    order, chat, action = open_return
    assert chat.get_tool_error(build_refund_call(order, 1000)) == "AMOUNT_EXCEEDS_REFUNDABLE"

    sam.submit_form(action, "close_return", reason="Nothing arrived in six weeks.")
    harness.run_due_jobs()

    assert "Nothing arrived in six weeks." in chat.get_messages("system")[-1]
    assert (harness.get_refunded_amounts(order), harness.get_open_follow_up_kinds()) == ([], [])
    assert "already closed" in sam.submit_expecting_error(action, "receive", count0=3, count1=1)
    assert chat.get_tool_error(build_refund_call(order, 1000)) is None


def test_an_auditor_can_neither_receive_nor_close(harness, open_return):
    with pytest.raises(NotAllowed):
        receive_return(Action.objects.get(), harness.auditor.user)
    with pytest.raises(NotAllowed):
        close_return(Action.objects.get(), harness.auditor.user, "No")


def test_a_refund_over_the_limit_waits_for_a_supervisor_and_never_expires(harness, sam, open_return):
    order, _, action = open_return
    harness.set_policy(limits={})
    sam.submit_form(action, "receive", count0=3, count1=1)

    with harness.travel_forward(days=20):
        harness.run_due_jobs()
        [refund] = sam.list_row_urls()
        sam.submit_form(refund, "approve", digest=Action.objects.get(tool="refund_return").digest)
        harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [4500]


def test_an_exchange_for_a_more_expensive_variant_is_received_with_no_refund(harness, sam):
    product = Product.objects.create(id="coat", name="Coat")
    for sku, cents in (("small", 5000), ("large", 6000)):
        Variant.objects.create(sku=sku, product=product, unit_cents=cents, currency="USD", available=True)
    order = harness.create_order(build_line("small", 5000, 2))
    chat = harness.start_chat(order)
    swaps = [{"sku": "small", "new_sku": "large", "quantity": 2}]
    action = chat.propose_and_confirm(build_tool_use("exchange_items", order_id=order["number"], swaps=swaps))
    harness.approve_and_execute(action)

    sam.submit_form(action, "receive", count0=1)
    harness.run_due_jobs()

    assert harness.get_refunded_amounts(order) == []
    assert "No refund is due" in chat.get_messages("system")[-1]
