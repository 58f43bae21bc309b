from collections import deque

from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.http import JsonServer


class FakeShopEndpoint(JsonServer):
    """Responds with the queued `statuses` (a code, None to disconnect, or a function for one), and then with 200."""

    SECRET = "whsec_dGhlLXRlc3RzLXNob3AtZW5kcG9pbnQtc2VjcmV0"

    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.statuses, self.calls, self.applied_changes = deque(), [], {}

    def handle_request(self, path, headers, body):
        try:
            change = Webhook(self.SECRET).verify(body, dict(headers))
        except WebhookVerificationError:
            return 401, {}
        self.calls.append(change)
        status = self.statuses.popleft() if self.statuses else 200
        status = status() if callable(status) else status
        if status == 200:
            self.applied_changes[headers["webhook-id"]] = change
        return status and (status, {})
