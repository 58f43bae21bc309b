"""Serves health checks and metrics on a separate thread pool, without middleware.

They therefore respond while a hung database blocks every page thread, and accept the bare IP address that a monitor
sends as `Host`.
"""

from django.core.handlers.exception import response_for_exception
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

from support_agent.server import urls
from support_agent.server.handler import PooledHandler

PROBE_PATHS = frozenset(f"/{route.pattern}" for route in urls.urlpatterns)


class ProbeHandler(PooledHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        try:
            match = request.resolver_match = resolve(request.path_info, urls.__name__)
            response: HttpResponseBase = match.func(request, **match.kwargs)
        except Exception as error:
            response = response_for_exception(request, error)
        return response
