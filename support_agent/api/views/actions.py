from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from approvals.models import Action
from approvals.services.proposals import confirm_action, withdraw_action
from approvals.services.votes import approve_action, reject_action, reopen_action
from support_agent.agent.permissions import get_action_or_404
from support_agent.api.permissions import IsApprover, IsApproverOrShop, IsCustomer, IsReaderOrCustomer
from support_agent.api.serializers import ActionView, Arrival, Nothing, Rejection, Signature
from support_agent.api.views.base import BaseAPIView, document_operation
from support_agent.tools.changes import sum_quantities
from support_agent.tools.services.offers import renew_expired_action
from support_agent.tools.services.returns import receive_return


def build_action_response(action: Action) -> Response:
    return Response(ActionView.from_action(action).model_dump(mode="json"))


class ActionDetailView(BaseAPIView):
    permission_classes = [IsReaderOrCustomer]

    @document_operation(None, ActionView)
    def get(self, request: Request, id: UUID) -> Response:
        """Returns the action in its current state."""
        return build_action_response(get_action_or_404(self.caller, id))


class ConfirmActionView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(Signature, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Records the customer's confirmation of the action that `digest` identifies."""
        action = get_action_or_404(self.caller, id)
        return build_action_response(confirm_action(action, self.parse_body(Signature).digest))


class WithdrawActionView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(Signature, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Withdraws the action, provided that none of its steps has been sent."""
        action = get_action_or_404(self.caller, id)
        return build_action_response(withdraw_action(action, self.parse_body(Signature).digest))


class RenewActionView(BaseAPIView):
    permission_classes = [IsCustomer]

    @document_operation(Nothing, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Creates a new action from one that expired before it was confirmed."""
        self.parse_body(Nothing)
        return build_action_response(renew_expired_action(get_action_or_404(self.caller, id)))


class ApproveActionView(BaseAPIView):
    permission_classes = [IsApprover]

    @document_operation(Signature, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Records one approval. A worker executes the action once it has all the required approvals."""
        action = get_action_or_404(self.caller, id)
        return build_action_response(approve_action(action, self.parse_body(Signature).digest, self.caller))


class RejectActionView(BaseAPIView):
    permission_classes = [IsApprover]

    @document_operation(Rejection, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Rejects the action. An identical request is then denied until staff reopen this one."""
        action = get_action_or_404(self.caller, id)
        body = self.parse_body(Rejection)
        return build_action_response(reject_action(action, body.digest, self.caller, body.reason))


class ReopenActionView(BaseAPIView):
    permission_classes = [IsApprover]

    @document_operation(Nothing, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Reopens a rejected action, so that the customer can request it again."""
        self.parse_body(Nothing)
        return build_action_response(reopen_action(get_action_or_404(self.caller, id), self.caller))


class ReceiveReturnView(BaseAPIView):
    permission_classes = [IsApproverOrShop]

    @document_operation(Arrival, ActionView)
    def post(self, request: Request, id: UUID) -> Response:
        """Records that returned items have arrived. Idempotent: every call returns the same refund action."""
        action = get_action_or_404(self.caller, id)
        items = self.parse_body(Arrival).items
        quantities = sum_quantities((item.sku, item.quantity) for item in items) if items else None
        return build_action_response(receive_return(action, self.caller, quantities))
