from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from support_agent.agent.permissions import get_conversation_or_404
from support_agent.agent.selectors.conversations import is_escalated
from support_agent.agent.selectors.transcript import build_transcript
from support_agent.agent.services.conversations import add_customer_message, request_escalation, start_conversation
from support_agent.api.permissions import IsCustomer, IsReaderOrCustomer
from support_agent.api.serializers import ActionView, ConversationView, Created, MessageView, NewMessage, Nothing
from support_agent.api.views.base import BaseAPIView, document_operation
from support_agent.server.events import build_stream_url


class ConversationListView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(Nothing, Created, status=201)
    def post(self, request: Request) -> Response:
        """Starts a conversation."""
        self.parse_body(Nothing)
        return Response({"id": start_conversation(self.caller).pk}, 201)


class ConversationDetailView(BaseAPIView):
    permission_classes = [IsReaderOrCustomer]

    @document_operation(None, ConversationView)
    def get(self, request: Request, id: UUID) -> Response:
        """Returns the messages and actions visible to the customer. `busy` is true while a reply is pending."""
        conversation = get_conversation_or_404(self.caller, id)
        transcript = build_transcript(conversation)
        body = ConversationView(
            id=conversation.pk,
            busy=conversation.is_busy,
            needs_human=is_escalated(conversation),
            messages=[MessageView.model_validate(message, from_attributes=True) for message in transcript.messages],
            actions=[ActionView.from_action(action) for action in transcript.actions],
            live_url=build_stream_url(conversation.customer_id),
        )
        return Response(body.model_dump(mode="json"))


class MessageListView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(NewMessage, Nothing, status=202)
    def post(self, request: Request, id: UUID) -> Response:
        """Adds a customer message. The reply is added to the conversation asynchronously."""
        conversation = get_conversation_or_404(self.caller, id)
        message = self.parse_body(NewMessage)
        add_customer_message(conversation, message.text, message.client_id)
        return Response({}, 202)


class EscalationView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(Nothing, Nothing)
    def post(self, request: Request, id: UUID) -> Response:
        """Escalates the conversation to staff. This works while the model is unavailable."""
        self.parse_body(Nothing)
        request_escalation(get_conversation_or_404(self.caller, id))
        return Response({})
