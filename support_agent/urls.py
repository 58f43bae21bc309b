from django.urls import include, path

from support_agent.staff.admin.site import site
from support_agent.ui.views import redirect_by_role

urlpatterns = [
    path("", redirect_by_role, name="home"),
    path("api/v1/", include("support_agent.audit.api_urls")),
    path("api/v1/", include("support_agent.api.urls")),  # last under this prefix, because it ends in a catch-all
    path("", include("support_agent.server.urls")),
    path("", include("support_agent.integrations.stripe.urls")),
    path("", include("support_agent.integrations.shopify.urls")),
    path("chat/", include("support_agent.chat.urls")),
    path("dashboard/overview/", include("support_agent.overview.urls")),
    path("dashboard/policy/", include("support_agent.policy_editor.urls")),
    path("dashboard/import/", include("support_agent.importing.urls")),
    path("dashboard/", include("support_agent.dashboard.urls")),
    path("audit/", include("support_agent.audit.urls")),
    path("admin/", site.urls),
    path("accounts/", include("support_agent.staff.urls")),
]
