"""Drives a conversation from code. Turns and actions run synchronously, through the services that workers call."""

from uuid import uuid4

from django.db.models import QuerySet

from approvals.models import Action
from approvals.services.execution import process_action
from approvals.services.proposals import confirm_action, withdraw_action
from approvals.services.votes import approve_action, reject_action
from approvals.states import State
from support_agent.agent.services.conversations import add_customer_message, start_conversation
from support_agent.agent.services.turns import run_turn
from support_agent.shop.models import Customer
from support_agent.staff.models import User


class SimulatedChat:
    def __init__(self, customer: Customer) -> None:
        self.conversation = start_conversation(customer)

    def get_actions(self, *states: str) -> QuerySet[Action]:
        actions = Action.objects.filter(owner=self.conversation.customer_id, chain=self.conversation.pk)
        return (actions.filter(state__in=states) if states else actions).order_by("created_at")

    def send_message(self, text: str) -> None:
        add_customer_message(self.conversation, text, uuid4().hex)
        run_turn(self.conversation.pk)

    def confirm_actions(self) -> None:
        for action in self.get_actions(State.AWAITING_CUSTOMER):
            confirm_action(action, action.digest)

    def withdraw_actions(self) -> None:
        for action in self.get_actions(State.AWAITING_CUSTOMER, State.AWAITING_APPROVAL):
            withdraw_action(action, action.digest)

    def approve_actions(self, supervisor: User) -> None:
        for action in self.get_actions(State.AWAITING_APPROVAL).exclude(votes__voter=supervisor):
            approve_action(action, action.digest, supervisor)

    def reject_actions(self, supervisor: User, reason: str) -> None:
        for action in self.get_actions(State.AWAITING_APPROVAL):
            reject_action(action, action.digest, supervisor, reason)

    def process_actions(self) -> None:
        for action in self.get_actions():
            process_action(action.pk)
