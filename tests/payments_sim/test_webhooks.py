import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import stripe

from payments_sim import ControlError

SECRET = "whsec_simulated"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.events.put(stripe.Webhook.construct_event(body, self.headers["Stripe-Signature"], SECRET))
        self.send_response(self.server.error_statuses.pop() if self.server.error_statuses else 204)
        self.end_headers()


@pytest.fixture
def receiver(control):
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.events = queue.Queue()
        server.error_statuses = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        control.webhooks(f"http://127.0.0.1:{server.server_port}/hook", SECRET)
        yield server
        server.shutdown()


def test_every_change_emits_an_event_with_a_valid_signature_after_the_clock_advances(
    receiver, refund_factory, charge_id, control
):
    control.fault(charge_id, "late_failure")
    refund = refund_factory()
    control.advance(30 * 24 * 60 * 60)
    dispute_id = control.dispute(charge_id)["id"]
    control.close_dispute(dispute_id, won=True)
    events = [receiver.events.get(timeout=5) for _ in range(8)]
    assert {event.type: event.data.object.id for event in events} == {
        "refund.created": refund.id,
        "charge.refunded": charge_id,
        "refund.updated": refund.id,
        "refund.failed": refund.id,
        "charge.dispute.created": dispute_id,
        "charge.dispute.funds_withdrawn": dispute_id,
        "charge.dispute.closed": dispute_id,
        "charge.dispute.funds_reinstated": dispute_id,
    }


def test_an_event_is_retried_until_it_gets_a_2xx(receiver, refund_factory):
    receiver.error_statuses += [500, 302]
    refund_factory()
    event_ids = [receiver.events.get(timeout=5).id for _ in range(4)]
    assert len(set(event_ids)) == 2
    with pytest.raises(queue.Empty):
        receiver.events.get(timeout=0.5)


@pytest.mark.parametrize("url", ["http://shop.invalid/hook", "http://127.0.0.1.invalid/", "hook"])
def test_a_non_loopback_endpoint_is_rejected(control, url):
    with pytest.raises(ControlError, match="loopback"):
        control.webhooks(url, SECRET)
