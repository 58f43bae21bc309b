"""Internal endpoints of the chat page. They are not in the OpenAPI schema, and may change with the page."""

from uuid import UUID

from allauth.account.adapter import get_adapter
from allauth.core.internal.ratelimit import truncate_ip
from django.http import HttpResponse
from rest_framework.exceptions import ParseError, UnsupportedMediaType
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from support_agent.agent.permissions import get_conversation_or_404, get_photo_or_404
from support_agent.agent.selectors.conversations import list_recent_conversations
from support_agent.agent.services.conversations import mark_read
from support_agent.agent.services.photos import MAX_PHOTO_BYTES, InvalidPhoto, add_photo
from support_agent.api.permissions import IsCustomer
from support_agent.api.serializers import Nothing
from support_agent.api.views.base import BaseAPIView
from support_agent.chat.presenters import build_thread_update
from support_agent.chat.serializers import EmailCodeRequest, EmailCodeSubmission, PhotoUpload, ThreadPosition
from support_agent.chat.services.email_codes import request_email_code, verify_email_code
from support_agent.chat.services.guests import create_guest
from support_agent.shop.tokens import issue_customer_token

MAX_LISTED_CONVERSATIONS = 10


class RequiresJsonBody(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        # Cross-origin JSON needs a CORS preflight, so another site cannot use up its visitors' rate limits.
        if request.method == "POST" and not request.content_type.startswith("application/json"):
            raise UnsupportedMediaType(request.content_type)
        return True


class BaseChatView(BaseAPIView):
    permission_classes = [IsCustomer]
    schema = None

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Cache-Control": "no-store"}


class BaseAnonymousView(BaseChatView):
    authentication_classes = []
    permission_classes = [RequiresJsonBody]

    @property
    def client_ip(self) -> str:
        """An IPv6 address is truncated to its network prefix, because one client controls the whole network."""
        return str(truncate_ip(get_adapter().get_client_ip(self.request)))


class GuestListView(BaseAnonymousView):
    def post(self, request: Request) -> Response:
        self.parse_body(Nothing)
        guest = create_guest(self.client_ip)
        return Response({"token": issue_customer_token(guest)}, 201)


class EmailCodeListView(BaseAnonymousView):
    def post(self, request: Request) -> Response:
        email = self.parse_body(EmailCodeRequest).email
        return Response({"id": request_email_code(email, self.client_ip)}, 202)


class EmailCodeDetailView(BaseAnonymousView):
    def post(self, request: Request, id: UUID) -> Response:
        customer = verify_email_code(id, self.parse_body(EmailCodeSubmission).code)
        return Response({"token": issue_customer_token(customer)})


class CurrentCustomerView(BaseChatView):
    def get(self, request: Request) -> Response:
        conversations = list_recent_conversations(self.caller, MAX_LISTED_CONVERSATIONS)
        return Response({"email": self.caller.email, "conversations": conversations})


class ThreadView(BaseChatView):
    def get(self, request: Request, id: UUID) -> Response:
        after = ThreadPosition.model_validate({"seq": request.query_params.get("after", 0)}).seq
        unsent_ids = request.query_params.getlist("unsent")
        conversation = get_conversation_or_404(self.caller, id)
        return Response(build_thread_update(conversation, after=after, unsent_ids=unsent_ids))


class MarkReadView(BaseChatView):
    def post(self, request: Request, id: UUID) -> Response:
        mark_read(get_conversation_or_404(self.caller, id), self.parse_body(ThreadPosition).seq)
        return Response({})


class PhotoListView(BaseChatView):
    def post(self, request: Request, id: UUID) -> Response:
        """The request body is the raw image file."""
        conversation = get_conversation_or_404(self.caller, id)
        upload = PhotoUpload.model_validate(request.query_params.dict())
        try:
            add_photo(conversation, request.read(MAX_PHOTO_BYTES + 1), upload.client_id)
        except InvalidPhoto as error:
            raise ParseError(str(error)) from error
        return Response({}, 202)


class PhotoDetailView(BaseChatView):
    def get(self, request: Request, id: UUID, photo: UUID) -> HttpResponse:
        jpeg = get_photo_or_404(self.caller, id, photo).jpeg
        return HttpResponse(bytes(jpeg), content_type="image/jpeg")
