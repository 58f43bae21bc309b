"""Signed events. Each is stored in the transaction of the change that caused it, and retried until it gets a 2xx."""

import hmac
import json
import time
from contextlib import closing
from http.client import HTTPException
from urllib.parse import urlsplit

from payments_sim.protocol import API_VERSION, Json, create_loopback_connection, generate_id
from payments_sim.store import Store

TIMEOUT_SECONDS = 10
INITIAL_RETRY_DELAY_SECONDS = 0.1
MAX_BACKOFF_EXPONENT = 5


def enqueue_events(store: Store, api_object: Json, *event_types: str) -> None:
    if not store.get_setting("webhooks"):
        return
    for event_type in event_types:
        event = {
            "id": generate_id("evt"),
            "object": "event",
            "type": event_type,
            "api_version": API_VERSION,
            "created": int(store.get_time()),
            "livemode": False,
            "data": {"object": api_object},
        }
        store.insert_row("outbox", id=event["id"], body=json.dumps(event), next_at=time.time())


def deliver_next_event(store: Store) -> bool:
    """Attempt delivery of the due event with the earliest `next_at`. Returns False if none is due."""
    with store.open_transaction():
        event = store.fetch_one("SELECT * FROM outbox WHERE next_at <= ? ORDER BY next_at LIMIT 1", time.time())
        endpoint = store.get_setting("webhooks")
    if event is None:
        return False
    is_delivered = _post_event(event["body"], **endpoint)
    with store.open_transaction():
        if is_delivered:
            store.execute("DELETE FROM outbox WHERE id = ?", event["id"])
        else:
            next_at = time.time() + INITIAL_RETRY_DELAY_SECONDS * 2 ** min(event["attempts"], MAX_BACKOFF_EXPONENT)
            store.execute("UPDATE outbox SET attempts = attempts + 1, next_at = ? WHERE id = ?", next_at, event["id"])
    return True


def _post_event(body: str, url: str, secret: str) -> bool:
    # Real time, not the simulated clock: the receiver checks the signature's age against its own clock.
    signed_at = int(time.time())
    signature = hmac.new(secret.encode(), f"{signed_at}.{body}".encode(), "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "Stripe-Signature": f"t={signed_at},v1={signature}"}
    target = urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
    try:
        with closing(create_loopback_connection(url, TIMEOUT_SECONDS)) as connection:
            connection.request("POST", target, body.encode(), headers)
            with connection.getresponse() as response:
                return 200 <= response.status < 300
    except OSError, HTTPException:
        return False
