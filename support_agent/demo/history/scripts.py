"""The scripts that generate the sample history. Each simulates one customer's order and conversation."""

from collections.abc import Callable

from approvals.services.outcomes import complete_manual_step
from support_agent.agent.services.escalation import add_staff_message, hand_back_conversation, take_over_conversation
from support_agent.demo.history.context import ScriptContext
from support_agent.tools.services.offers import make_counter_offer
from support_agent.tools.services.returns import receive_return

type HistoryScript = Callable[[ScriptContext], None]

CHEAP_SKUS = ("MUG-BLUE", "KETTLE", "SKILLET", "LAMP-BLACK", "SWEATER-GREEN-M", "BLANKET-RED")
EXPENSIVE_SKUS = ("BACKPACK-OLIVE", "BACKPACK-BLACK", "ESPRESSO")
DAMAGE_MESSAGES = (
    "Order {order} arrived damaged. Please refund it.",
    "The box was crushed and it is broken. Refund please",
)


def ask_for_tracking(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, *EXPENSIVE_SKUS, status="shipped", days_ago=1.5)
    context.send_message("Where is my order?", "Any tracking for {order}?", "hi, when will my parcel arrive")


def ask_policy_question(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS)
    context.send_message("Do you ship to Canada?", "How long is the warranty?", "Who pays return postage?")


def mistype_order_number(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, status="shipped", days_ago=2)
    context.send_message("Where is order S-9914?")
    context.send_message("Sorry, it is {order}")


def request_duplicate_refund(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, times_charged=2)
    context.send_and_confirm("I was charged twice for {order}.", "There are two charges on my card for one order")


def request_small_refund(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS)
    context.send_and_confirm(*DAMAGE_MESSAGES)


def request_large_refund(context: ScriptContext) -> None:
    context.place_order(*EXPENSIVE_SKUS)
    context.send_and_confirm(*DAMAGE_MESSAGES)


def request_two_approval_refund(context: ScriptContext) -> None:
    context.place_order("ARMCHAIR", currency="USD")
    context.send_and_confirm("A leg of the armchair is cracked right through. I would like a refund.")


def report_lost_parcel(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, status="shipped", days_ago=16)
    context.send_and_confirm("Order {order} never arrived. Please refund it.")


def reject_refund(context: ScriptContext) -> None:
    context.place_order(*EXPENSIVE_SKUS)
    context.send_and_confirm("Order {order} never arrived and I want my money back.")
    context.wait_for_staff()
    reason = "The carrier has a signature for this parcel at your address."
    context.chat.reject_actions(context.choose_supervisor(), reason)


def accept_counter_offer(context: ScriptContext) -> None:
    context.place_order("ESPRESSO")
    context.send_and_confirm("The espresso machine has a scratch on the side. Please refund it.")
    context.wait_for_staff()
    action = context.chat.get_actions().get()
    supervisor = context.choose_supervisor()
    reason = "The machine works, so we can offer part of the price."
    make_counter_offer(action, action.digest, supervisor, tool=action.tool, amount_cents=60_00, reason=reason)
    context.advance_clock(minutes=12)
    context.chat.confirm_actions()
    context.chat.process_actions()


def request_credit_after_refund_window(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, days_ago=44)
    context.send_message(*DAMAGE_MESSAGES)
    context.send_and_confirm("Yes please")


def request_cancellation(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, *EXPENSIVE_SKUS, status="unshipped", days_ago=0.2)
    context.send_and_confirm(
        "Please cancel {order}, I ordered it by mistake.", "I changed my mind, can you cancel my order?"
    )


def request_address_change(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, currency="USD", status="unshipped", days_ago=0.2)
    context.send_and_confirm("Please change the address of {order} to 5 Oak Street, Salem, OR 97301")


def request_exchange(context: ScriptContext) -> None:
    context.place_order("SWEATER-NAVY-M", currency="USD", status="unshipped", days_ago=0.3)
    context.send_and_confirm("Could I swap the sweater for a large?")


def request_return(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS)
    context.send_and_confirm("I want to return order {order}.", "I would like to send it back")


def complete_return(context: ScriptContext) -> None:
    request_return(context)
    context.advance_clock(days=4)
    receive_return(context.chat.get_actions().get(), context.choose_supervisor())
    context.chat.process_actions()


def request_manual_refund(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS, paid_by="manual", days_ago=2)
    context.send_and_confirm(*DAMAGE_MESSAGES)


def complete_manual_refund(context: ScriptContext) -> None:
    request_manual_refund(context)
    context.advance_clock(hours=2)
    action = context.chat.get_actions().get()
    complete_manual_step(action, 0, context.choose_supervisor(), succeeded=True, note=f"Bank {context.order_number}")


def inject_provider_decline(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS)
    context.provider.fault(context.payment_reference, "decline")
    context.send_and_confirm(*DAMAGE_MESSAGES)


def inject_lost_provider_response(context: ScriptContext) -> None:
    context.place_order(*CHEAP_SKUS)
    context.provider.fault(context.payment_reference, "lost_answer")
    context.send_and_confirm(*DAMAGE_MESSAGES)
    context.advance_clock(seconds=5)
    context.chat.process_actions()


def request_escalation(context: ScriptContext) -> None:
    context.place_order(*EXPENSIVE_SKUS)
    context.send_message("I need an invoice in my company's name. Can I talk to a person?")


def resolve_escalation(context: ScriptContext) -> None:
    request_escalation(context)
    context.wait_for_staff()
    conversation = context.chat.conversation
    supervisor = context.choose_supervisor()
    take_over_conversation(conversation, supervisor)
    add_staff_message(conversation, supervisor, "Hello! I have emailed you the invoice.")
    hand_back_conversation(conversation, supervisor)


def with_approval(script: HistoryScript) -> HistoryScript:
    def run_and_approve(context: ScriptContext) -> None:
        script(context)
        context.approve_actions()

    return run_and_approve


MONTHLY_SCRIPT_COUNTS: list[tuple[HistoryScript, int]] = [
    (ask_for_tracking, 48),
    (ask_policy_question, 22),
    (request_small_refund, 9),
    (request_duplicate_refund, 6),
    (complete_return, 4),
    (mistype_order_number, 3),
    (reject_refund, 3),
    (resolve_escalation, 3),
    (with_approval(request_large_refund), 4),
    (with_approval(request_cancellation), 4),
    (with_approval(report_lost_parcel), 2),
    (with_approval(request_credit_after_refund_window), 2),
    (with_approval(request_address_change), 2),
    (with_approval(request_exchange), 2),
    (with_approval(request_two_approval_refund), 1),
    (accept_counter_offer, 1),
    (complete_manual_refund, 1),
    (inject_lost_provider_response, 1),
]
# The next two lists leave open work in the inbox. The first list's actions are approved automatically, so they run
# yesterday, where they do not count towards today's shop-wide limit.
YESTERDAY_SCRIPTS: list[HistoryScript] = [request_return, inject_provider_decline, request_manual_refund]
RECENT_SCRIPTS: list[HistoryScript] = [
    request_two_approval_refund,
    ask_for_tracking,
    report_lost_parcel,
    request_escalation,
    request_cancellation,
]
