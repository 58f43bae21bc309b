"""The policy's pages. A draft is edited, then reviewed with its backtest, and is stored only when published."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from approvals.exceptions import Conflict
from support_agent.policy.backtest import compare_policies
from support_agent.policy.document import Policy
from support_agent.policy.selectors import get_current_policy
from support_agent.policy.services import publish_policy
from support_agent.policy_editor.diff import diff_policies, rebase_draft
from support_agent.policy_editor.forms import PolicyForms
from support_agent.policy_editor.selectors import (
    find_policy,
    get_policy_version,
    get_policy_versions,
    list_version_changes,
)
from support_agent.staff.models import Role
from support_agent.staff.permissions import StaffRequest, require_roles

BACKTEST_PERIODS = {"30": "30 days", "90": "90 days", "365": "12 months"}
DEFAULT_BACKTEST_DAYS = "90"
VERSIONS_PER_PAGE = 20
MAX_VERSION_DIGITS = 9


@require_roles({Role.ADMIN})
def edit_policy(request: StaffRequest) -> HttpResponse:
    current_number, current_policy = get_current_policy()
    if request.method != "POST":
        source_number = request.GET.get("from")
        policy = _get_policy_or_404(_parse_version_number(source_number)) if source_number else current_policy
        return _render_editor(request, PolicyForms(policy), current_number, source_number=source_number)
    base_number = _parse_version_number(request.POST.get("base", ""))
    forms = PolicyForms(_get_policy_or_404(base_number), request.POST)
    if draft := forms.build_draft():
        return _render_review(request, draft, base_number)
    return _render_editor(request, forms, base_number, has_errors=True)


@require_roles({Role.ADMIN})
@require_POST
def review_policy(request: StaffRequest) -> HttpResponse:
    """Handles the review page's buttons: `publish`, `edit`, and `days`, which backtests another period."""
    try:
        draft = Policy.model_validate_json(request.POST.get("draft", ""))
    except ValidationError as error:
        raise BadRequest("That is not a draft of the policy.") from error
    base_number = _parse_version_number(request.POST.get("base", ""))
    is_changed = draft != _get_policy_or_404(base_number)
    if "edit" in request.POST:
        return _render_editor(request, PolicyForms(draft), base_number)
    if "publish" not in request.POST or not is_changed:
        return _render_review(request, draft, base_number)
    try:
        version = publish_policy(draft, base_version=base_number, author=request.user)
    except Conflict:
        return _render_review(request, draft, base_number)
    messages.success(request, f"Version {version.number} is in force. Open requests are being checked against it.")
    return redirect("policy_editor:history")


@require_roles({Role.ADMIN})
@require_safe
def list_policy_versions(request: StaffRequest) -> HttpResponse:
    current_number, policy = get_current_policy()
    page = Paginator(get_policy_versions(), VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "rows": list_version_changes(list(page)),
        "current_number": current_number,
        "time_zone": policy.time_zone,
    }
    return render(request, "policy_editor/history.html", context)


def _parse_version_number(text: str) -> int:
    if not text.isdecimal() or len(text) > MAX_VERSION_DIGITS:
        raise BadRequest("That is not a version of the policy.")
    return int(text)


def _get_policy_or_404(number: int) -> Policy:
    if (policy := find_policy(number)) is None:
        raise Http404(f"Policy version {number} does not exist.")
    return policy


def _render_editor(
    request: StaffRequest,
    forms: PolicyForms,
    base_number: int,
    *,
    source_number: str | None = None,
    has_errors: bool = False,
) -> HttpResponse:
    context = {
        "settings_form": forms.settings_form,
        "limits_formset": forms.limits_formset,
        "base_number": base_number,
        "source_number": source_number,
        "has_errors": has_errors,
    }
    return render(request, "policy_editor/edit.html", context, status=400 if has_errors else 200)


def _render_review(request: StaffRequest, draft: Policy, base_number: int) -> HttpResponse:
    """If `base_number` is no longer the current version, rebases `draft` and responds with 409."""
    current_number, policy = get_current_policy()
    context: dict[str, Any] = {"base_number": current_number, "time_zone": policy.time_zone, "newer_version": None}
    if is_base_outdated := current_number != base_number:
        base_policy = _get_policy_or_404(base_number)
        draft = rebase_draft(base_policy, draft, policy)
        context["newer_version"] = get_policy_version(current_number)
        context["concurrent_changes"] = diff_policies(base_policy, policy)
    context |= {"draft_json": draft.model_dump_json(), "changes": diff_policies(policy, draft)}
    if context["changes"]:
        days = request.POST["days"] if request.POST.get("days") in BACKTEST_PERIODS else DEFAULT_BACKTEST_DAYS
        report = compare_policies(policy, draft, since=timezone.now() - timedelta(days=int(days)))
        context |= {
            "backtest_periods": BACKTEST_PERIODS,
            "backtest_days": days,
            "report": report,
            "released_totals": sorted(report.released_cents.items()),
            "held_totals": sorted(report.held_cents.items()),
        }
    return render(request, "policy_editor/review.html", context, status=409 if is_base_outdated else 200)
