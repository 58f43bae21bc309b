from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from support_agent.overview.forms import PeriodForm
from support_agent.overview.periods import get_recent_range
from support_agent.overview.presenters.page import build_overview, build_preset_links
from support_agent.overview.selectors import get_freshness
from support_agent.policy.selectors import get_current_policy
from support_agent.staff.models import READER_ROLES
from support_agent.staff.permissions import StaffRequest, require_roles

DEFAULT_PERIOD_DAYS = 30


@require_roles(READER_ROLES)
@require_safe
def show_overview(request: StaffRequest) -> HttpResponse:
    policy = get_current_policy().policy
    today = timezone.localdate(timezone=policy.zone)
    has_dates = "start" in request.GET or "end" in request.GET
    form = PeriodForm(request.GET if has_dates else get_recent_range(DEFAULT_PERIOD_DAYS, today))
    dates = form.cleaned_data if form.is_valid() else {}
    context = {
        "form": form,
        "presets": build_preset_links(today, dates),
        "time_zone": policy.time_zone,
        "freshness": get_freshness(policy.time_zone),
        "overview": build_overview(**dates, currency=request.GET.get("currency", "")) if dates else None,
    }
    return render(request, "overview/overview.html", context, status=200 if dates else 400)
