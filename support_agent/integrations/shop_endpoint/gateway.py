"""Sends shop steps to `SHOP_ENDPOINT_URL`, with a Standard Webhooks signature."""

import json

import requests
from django.conf import settings
from django.utils import timezone
from standardwebhooks import Webhook

from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus

TIMEOUT_SECONDS = (5, 15)


class EndpointGateway:
    @property
    def is_configured(self) -> bool:
        return bool(settings.SHOP_ENDPOINT_URL)

    def refresh_order(self, action: Action) -> None:
        """No-op: the shop pushes its orders, and responds 409 to a change that has become impossible."""

    def look_up_step(self, action: Action, step: Step) -> StepOutcome | None:
        """The endpoint has no lookup. A resend is safe, because the shop deduplicates by `webhook-id`."""
        return None

    def send_step(self, action: Action, step: Step) -> StepOutcome:
        payload = {
            "id": str(action.pk),
            "tool": action.tool,
            "order_id": action.subject,
            "arguments": action.arguments,
            "amount_cents": action.amount_cents,
            "currency": action.currency,
        }
        body = json.dumps(payload, sort_keys=True)
        now = timezone.now()
        headers = {
            "Content-Type": "application/json",
            "webhook-id": str(action.pk),
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(settings.SHOP_ENDPOINT_SECRET).sign(str(action.pk), now, body),
        }
        try:
            # A redirect would turn the POST into a GET, whose 200 means nothing. The response body is never read.
            with requests.post(
                settings.SHOP_ENDPOINT_URL, body, headers=headers, timeout=TIMEOUT_SECONDS,
                allow_redirects=False, stream=True,
            ) as response:  # fmt: skip
                http_status = response.status_code
        except requests.RequestException as error:
            return StepOutcome(StepStatus.SENT, problem=type(error).__name__)
        reply = {"http_status": http_status}
        if 200 <= http_status < 300:
            return StepOutcome(StepStatus.SUCCEEDED, reply=reply)
        if http_status == 409:
            return StepOutcome(StepStatus.FAILED, problem="refused_by_shop", reply=reply)
        return StepOutcome(StepStatus.SENT, problem="shop_error", reply=reply)
