"""The state of one history script, and the operations that it can perform."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any

import time_machine
from django.utils import timezone

from approvals.states import State
from payments_sim import Control
from support_agent.demo.sample_shop import SampleOrder, load_demo_shop
from support_agent.demo.simulated_chat import SimulatedChat
from support_agent.demo.users import get_or_create_demo_user
from support_agent.shop.models import Order
from support_agent.shop.services.customers import get_or_create_customer
from support_agent.shop.services.orders import upsert_orders
from support_agent.staff.models import User

SAMPLE_NAME_SUFFIX = "(sample)"
FIRST_NAMES = ["Ana", "Ben", "Cleo", "Dev", "Emma", "Femi", "Gus", "Ines", "Jun", "Kira", "Luis", "Mina", "Nils"]
LAST_NAMES = ["Abbott", "Baptiste", "Chen", "Duarte", "Eriksen", "Farouk", "Gill", "Hughes", "Ito", "Jensen", "Kaur"]
SUPERVISOR_USERNAMES = ("sofia", "marcus")


class DeadlineReached(Exception):
    """Advancing the clock would reach `ScriptContext.deadline`. The script's open work is left for a demo user."""


@dataclass
class ScriptContext:
    provider: Control
    clock: time_machine.Traveller
    rng: Random
    deadline: datetime
    # Set by `place_order`.
    chat: SimulatedChat = field(init=False)
    order_number: str = field(init=False)
    payment_reference: str = field(init=False)

    def place_order(self, *skus: str, currency: str = "", **order_fields: Any) -> None:
        """Creates a paid order for a random one of `skus`, and opens a chat for its customer.

        The customer is always new, so that scripts do not share per-customer limits.
        """
        shop = load_demo_shop()
        index = Order.objects.filter(number__startswith="S-").count()
        self.order_number = f"S-{2001 + index}"
        email = f"sample{index + 1}@example.com"
        name = f"{FIRST_NAMES[index % len(FIRST_NAMES)]} {LAST_NAMES[index % len(LAST_NAMES)]} {SAMPLE_NAME_SUFFIX}"
        currency = currency or self.rng.choice(["USD", "USD", "USD", "EUR"])
        base_customers = [
            customer for customer in shop.customers.values() if customer.currency == currency and not customer.about
        ]
        customer = self.rng.choice(base_customers).model_copy(update={"name": name})
        defaults = {"items": {self.rng.choice(skus): 1}, "days_ago": self.rng.uniform(1, 6)}
        order = SampleOrder.model_validate(defaults | order_fields)

        shop = shop.model_copy(update={"customers": {email: customer}})
        order_data = shop.charge_order(email, self.order_number, order, self.provider)
        upsert_orders([order_data])
        self.payment_reference = order_data.payments[-1].reference
        self.chat = SimulatedChat(get_or_create_customer(email))

    def send_message(self, *templates: str) -> None:
        """Sends a random one of `templates`, with `{order}` replaced by the order number."""
        self.chat.send_message(self.rng.choice(templates).format(order=self.order_number))
        self.advance_clock(minutes=self.rng.uniform(0.2, 1))

    def send_and_confirm(self, *templates: str) -> None:
        self.send_message(*templates)
        self.chat.confirm_actions()
        self.chat.process_actions()

    def choose_supervisor(self) -> User:
        return get_or_create_demo_user(self.rng.choice(SUPERVISOR_USERNAMES))

    def approve_actions(self) -> None:
        self.wait_for_staff()
        for username in self.rng.sample(SUPERVISOR_USERNAMES, 2):
            if self.chat.get_actions(State.AWAITING_APPROVAL):
                self.chat.approve_actions(get_or_create_demo_user(username))
        self.chat.process_actions()

    def wait_for_staff(self) -> None:
        self.advance_clock(minutes=self.rng.triangular(2, 75, 8))

    def advance_clock(self, **duration: float) -> None:
        delta = timedelta(**duration)
        if timezone.now() + delta >= self.deadline:
            raise DeadlineReached
        self.clock.shift(delta)
