import json
import os
from dataclasses import dataclass
from functools import cache

import stripe
from django.conf import settings
from django.db import close_old_connections
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.speed.peer.models import Refund
from support_agent.agent.llm.prompts import get_current_prompt
from support_agent.shop.selectors.orders import find_customer_order
from support_agent.tools.builtin.get_order import describe_order


@dataclass
class Context:
    customer: int


provider = stripe.StripeClient(settings.STRIPE_API_KEY, base_addresses={"api": settings.STRIPE_API_BASE})


def get_order(order_id: str, runtime: ToolRuntime[Context]):
    description = describe_order(find_customer_order(runtime.context.customer, order_id))
    close_old_connections()
    return json.dumps(description)


def issue_refund(order_id: str, amount_cents: int, runtime: ToolRuntime[Context], **_):
    payment = find_customer_order(runtime.context.customer, order_id).payments.first()
    parameters = {"charge": payment.reference, "amount": amount_cents}
    refund = provider.v1.refunds.create(parameters, {"idempotency_key": runtime.tool_call_id})
    Refund.objects.create(reference=refund.id, order=order_id, cents=amount_cents)
    close_old_connections()
    return f"${amount_cents / 100:.2f} has been refunded."


def raise_not_implemented(**_):
    raise NotImplementedError


@cache
def get_checkpointer():
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    return PostgresSaver(ConnectionPool(os.environ["DATABASE_URL"], max_size=16, kwargs=options, open=True))


@cache
def build_agent(*, templated_receipt):
    prompt, implementations = get_current_prompt(), {"get_order": get_order, "issue_refund": issue_refund}
    tools = [
        tool(
            schema["name"],
            description=schema["description"],
            args_schema=schema["input_schema"],
            return_direct=templated_receipt and schema["name"] == "issue_refund",
        )(implementations.get(schema["name"], raise_not_implemented))
        for schema in json.loads(prompt.tools)
    ]
    return create_agent(
        ChatAnthropic(model=settings.MODEL, max_tokens=8000),
        tools,
        system_prompt=prompt.system,
        middleware=[HumanInTheLoopMiddleware({"issue_refund": {"allowed_decisions": ["approve", "reject"]}})],
        checkpointer=get_checkpointer(),
        context_schema=Context,
    )
