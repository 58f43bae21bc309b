from django.urls import path

from support_agent.server import health, metrics
from support_agent.server.selectors import QUEUE_MODELS

urlpatterns = [
    path("healthz", health.check_service_health),
    path("healthz/web", health.check_web_health),
    *(path(f"healthz/{queue}", health.check_worker_health, {"queue": queue}) for queue in QUEUE_MODELS),
    path("metrics", metrics.export_metrics),
]
