"""Every inbox URL renders the whole inbox, and each form posts to the URL of its page."""

from functools import wraps
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from approvals.models import FollowUp
from support_agent.agent.models import Photo
from support_agent.agent.permissions import get_action_or_404, get_conversation_or_404
from support_agent.api.exceptions import map_client_error
from support_agent.dashboard.controls import InboxControls
from support_agent.dashboard.forms.proposals import RaiseActionForm, ToolSelectionForm
from support_agent.dashboard.forms.queue import parse_queue_params
from support_agent.dashboard.presenters.detail import InboxDetail
from support_agent.dashboard.presenters.disabled_features import list_disabled_features
from support_agent.dashboard.presenters.queue import build_queue
from support_agent.dashboard.selectors.customers import find_latest_order
from support_agent.policy.selectors import get_current_policy
from support_agent.server.events import STAFF_CHANNEL, build_stream_url
from support_agent.staff.models import APPROVER_ROLES, READER_ROLES
from support_agent.staff.permissions import StaffRequest, View, require_roles


def inbox_view(view: View) -> View:
    """Restricts `view` to approvers, activates the policy's time zone and renders `BadRequest` as a page."""

    @never_cache
    @require_roles(APPROVER_ROLES)
    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def wrapped_view(request: StaffRequest, **kwargs: Any) -> HttpResponseBase:
        with timezone.override(get_current_policy().policy.zone):
            try:
                return view(request, **kwargs)
            except BadRequest as error:
                return render(request, "dashboard/bad_request.html", {"error_message": str(error)}, status=400)

    return wrapped_view


@inbox_view
def show_inbox(request: StaffRequest) -> HttpResponse:
    return _handle_inbox_request(request, "dashboard/inbox.html", InboxDetail())


@inbox_view
def show_action(request: StaffRequest, id: UUID) -> HttpResponse:
    action = get_action_or_404(request.user, id)
    return _handle_inbox_request(request, "dashboard/action.html", InboxDetail.from_chain(action.chain, action))


@inbox_view
def show_conversation(request: StaffRequest, id: UUID) -> HttpResponse:
    conversation = get_conversation_or_404(request.user, id)
    return _handle_inbox_request(request, "dashboard/conversation.html", InboxDetail.from_chain(conversation.pk))


@inbox_view
def show_follow_up(request: StaffRequest, id: int) -> HttpResponse:
    follow_up = get_object_or_404(FollowUp.objects.select_related("action"), pk=id)
    # Not `action.chain`: an escalation stays with its conversation even if the action has moved to another one.
    detail = InboxDetail.from_chain(follow_up.chain, follow_up.action, follow_up)
    template_name = "dashboard/action.html" if follow_up.action else "dashboard/conversation.html"
    return _handle_inbox_request(request, template_name, detail)


@inbox_view
def raise_action(request: StaffRequest, id: UUID) -> HttpResponse:
    customer = get_conversation_or_404(request.user, id).customer
    detail = InboxDetail.from_chain(id)
    if customer.email is None:
        raise Http404("A request can only be raised for a customer who has proved who they are.")
    initial = {"order": request.GET.get("order") or find_latest_order(customer)}
    selection_form = ToolSelectionForm(customer, request.GET if "what" in request.GET else None, initial)
    raise_form = None
    if selection_form.is_valid():
        selection = selection_form.cleaned_data
        data = request.POST if request.POST.get("move") == RaiseActionForm.operation else None
        raise_form = RaiseActionForm(detail, request.user, selection["order"], selection["what"], data)
    return _handle_inbox_request(
        request, "dashboard/raise_action.html", detail, raise_form, selection_form=selection_form
    )


@never_cache
@require_roles(READER_ROLES)
@require_safe
def show_photo(request: StaffRequest, id: UUID) -> HttpResponse:
    return HttpResponse(bytes(get_object_or_404(Photo, pk=id).jpeg), content_type="image/jpeg")


def _handle_inbox_request(
    request: StaffRequest,
    template_name: str,
    detail: InboxDetail,
    raise_form: RaiseActionForm | None = None,
    **extra_context: Any,
) -> HttpResponse:
    """Runs the posted form and redirects. Renders `template_name` for a GET, an invalid form or a client error."""
    queue = build_queue(parse_queue_params(request.GET))
    controls = InboxControls(detail, request.user)
    status, error_message = 200, ""
    if request.method == "POST":
        try:
            form = raise_form if raise_form and raise_form.is_bound else controls.bind_form(request.POST)
            if form.is_valid():
                if new_action := form.run():
                    return redirect(reverse("dashboard:request", args=[new_action.pk]) + queue.query_string)
                return redirect(request.get_full_path())
            status, error_message = 400, "Nothing was done. Please correct the form."
        except Exception as error:
            if not (client_error := map_client_error(error, for_staff=True)):
                raise
            status, error_message = client_error
    context = {
        "queue": queue,
        "detail": detail,
        "controls": controls,
        "raise_form": raise_form,
        "error_message": error_message,
        "disabled_features": list_disabled_features(),
        "stream_url": build_stream_url(STAFF_CHANNEL),
        **extra_context,
    }
    return render(request, template_name, context, status=status)
