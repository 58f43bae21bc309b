import json

from celery import shared_task
from django.db import close_old_connections
from langgraph.types import Command

from benchmarks.speed.peer.graph import Context, build_agent
from benchmarks.speed.peer.models import Chat
from support_agent.server.events import STAFF_CHANNEL, publish_events
from support_agent.shop.selectors.orders import find_mentioned_orders
from support_agent.tools.builtin.get_order import describe_order


@shared_task
def run_graph(chat_id, customer, variant, text):
    """Processes a customer's message or, if `text` is empty, resumes after the approval."""
    is_hand_tuned = variant == "by_hand"
    if text and is_hand_tuned:
        text += "".join(f"\n{json.dumps(describe_order(order))}" for order in find_mentioned_orders(customer, text))
        close_old_connections()
    graph_input = {"messages": [("user", text)]} if text else Command(resume={"decisions": [{"type": "approve"}]})
    result = build_agent(templated_receipt=is_hand_tuned).invoke(
        graph_input,
        {"configurable": {"thread_id": chat_id}},
        context=Context(customer),
        durability="exit" if variant == "exit" else "sync",
    )
    if "__interrupt__" in result:
        changes = {"state": "awaiting_customer"}
    else:
        changes = {"reply": result["messages"][-1].text, "state": "" if text else "succeeded"}
    Chat.objects.filter(pk=chat_id).update(busy=False, **changes)
    publish_events([STAFF_CHANNEL, str(customer)])
