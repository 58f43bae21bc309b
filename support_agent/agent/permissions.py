from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404

from approvals.models import Action
from approvals.selectors import find_action
from support_agent.agent.models import Conversation, Photo
from support_agent.agent.selectors.conversations import find_conversation
from support_agent.shop.models import Customer
from support_agent.staff.models import User


def get_conversation_or_404(caller: Customer | User, pk: UUID) -> Conversation:
    conversation = find_conversation(pk)
    if conversation is None or (isinstance(caller, Customer) and conversation.customer_id != caller.pk):
        raise Http404("There is no such conversation.")
    return conversation


def get_photo_or_404(caller: Customer | User, conversation_id: UUID, photo_id: UUID) -> Photo:
    return get_object_or_404(get_conversation_or_404(caller, conversation_id).photos, pk=photo_id)


def get_action_or_404(caller: Customer | User, pk: UUID) -> Action:
    action = find_action(pk)
    if action is None or (isinstance(caller, Customer) and action.owner != caller.pk):
        raise Http404("There is no such action.")
    return action
