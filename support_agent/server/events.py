"""Server-sent change notifications. An event carries no data: the client refetches through an authorized endpoint.

The stream bypasses Django's request handling, so an open connection holds no thread and no database connection.
Each process has one Redis subscription.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlencode

import redis.asyncio
from django.conf import settings
from django.core import signing
from django.dispatch import receiver

from approvals.jobs.broker import publish_best_effort
from approvals.journal.models import Entry
from approvals.journal.services import entries_appended
from support_agent.agent.services.conversations import NEEDS_REPLY_OUTCOME

EVENT_STREAM_PATH = "/live"
STAFF_CHANNEL = "staff"
REDIS_TOPIC = "support_agent.live"
TICKET_SALT = "support_agent.live"
TICKET_MAX_AGE_SECONDS = 24 * 3600
KEEP_ALIVE_SECONDS = 25
# The staff channel receives the events of every conversation, so they are coalesced over this interval.
STAFF_THROTTLE_SECONDS = 0.5
# A channel name with this prefix marks a transient change, such as an action starting to execute. Its event is
# deferred, so that it coalesces with the event that supersedes it.
DEFERRED_PREFIX = "~"
DEFERRAL_SECONDS = 0.25
RECONNECT_DELAY_SECONDS = 3
STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


def build_stream_url(channel: int | str) -> str:
    """`channel` is a customer's id or `STAFF_CHANNEL`. The signed ticket reveals only the timing of changes."""
    return f"{EVENT_STREAM_PATH}?{urlencode({'ticket': signing.dumps(str(channel), salt=TICKET_SALT)})}"


@receiver(entries_appended)
def publish_entry_events(entries: list[Entry], **_: Any) -> None:
    immediate_owners = {entry.owner for entry in entries if entry.owner and _needs_immediate_event(entry)}
    # The client that sent a message refetches without an event. The customer's other clients refetch on the reply.
    needs_reply = entries[0].outcome == NEEDS_REPLY_OUTCOME
    deferred_owners = set() if needs_reply else {entry.owner for entry in entries if entry.owner} - immediate_owners
    deferred_channels = (f"{DEFERRED_PREFIX}{owner}" for owner in deferred_owners)
    publish_events([STAFF_CHANNEL, *map(str, immediate_owners), *deferred_channels])


def publish_events(channels: list[str]) -> None:
    if settings.REDIS_URL:
        publish_best_effort(lambda: _get_redis_client(settings.REDIS_URL).publish(REDIS_TOPIC, " ".join(channels)))
    elif _hub.loop and not _hub.loop.is_closed():
        _hub.loop.call_soon_threadsafe(_hub.notify_listeners, channels)


def _needs_immediate_event(entry: Entry) -> bool:
    """Whether `entry` is a reply, an action card or a system message."""
    return entry.kind in ("message", "action") and bool(entry.content) and entry.outcome != NEEDS_REPLY_OUTCOME


async def stream_events(scope: dict[str, Any], receive: Any, send: Any) -> None:
    try:
        ticket = parse_qs(scope["query_string"].decode("latin-1")).get("ticket", [""])[0]
        channel = signing.loads(ticket, salt=TICKET_SALT, max_age=TICKET_MAX_AGE_SECONDS)
    except signing.BadSignature:
        await send({"type": "http.response.start", "status": 403, "headers": []})
        await send({"type": "http.response.body", "body": b"The ticket is missing or has expired."})
        return
    await send({"type": "http.response.start", "status": 200, "headers": STREAM_HEADERS})
    sender_task = asyncio.create_task(_send_changes(channel, send))
    try:
        while (await receive())["type"] != "http.disconnect":
            pass
    finally:
        sender_task.cancel()
        await asyncio.gather(sender_task, return_exceptions=True)


async def _send_changes(channel: str, send: Any) -> None:
    changed = _hub.add_listener(channel)
    changed.set()  # the client may have missed events while it was disconnected
    try:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    await changed.wait()
            body = b"retry: 1000\ndata: changed\n\n" if changed.is_set() else b":\n\n"
            changed.clear()
            await send({"type": "http.response.body", "body": body, "more_body": True})
            if channel == STAFF_CHANNEL:
                await asyncio.sleep(STAFF_THROTTLE_SECONDS)
    finally:
        _hub.remove_listener(channel, changed)


class _EventHub:
    """Fans events out to the open streams of this process."""

    def __init__(self) -> None:
        self.listeners: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self.deferral_timers: dict[str, asyncio.TimerHandle] = {}
        self.loop: asyncio.AbstractEventLoop | None = None
        self.subscription: asyncio.Task[None] | None = None

    def add_listener(self, channel: str) -> asyncio.Event:
        self.loop = asyncio.get_running_loop()
        if settings.REDIS_URL and (self.subscription is None or self.subscription.done()):
            self.subscription = asyncio.create_task(self.maintain_subscription())
        changed = asyncio.Event()
        self.listeners[channel].add(changed)
        return changed

    def remove_listener(self, channel: str, changed: asyncio.Event) -> None:
        self.listeners[channel].discard(changed)
        if not self.listeners[channel]:
            del self.listeners[channel]

    def notify_listeners(self, channels: Iterable[str]) -> None:
        for name in channels:
            if (channel := name.removeprefix(DEFERRED_PREFIX)) != name:
                if self.loop and channel in self.listeners and channel not in self.deferral_timers:
                    self.deferral_timers[channel] = self.loop.call_later(
                        DEFERRAL_SECONDS, self.notify_listeners, [channel]
                    )
                continue
            if timer := self.deferral_timers.pop(channel, None):
                timer.cancel()
            for changed in self.listeners.get(channel, ()):
                changed.set()

    async def maintain_subscription(self) -> None:
        while True:
            with contextlib.suppress(redis.RedisError, OSError):
                await self.relay_messages()
            await asyncio.sleep(RECONNECT_DELAY_SECONDS)
            self.notify_listeners(self.listeners)  # while Redis is unavailable, this makes the clients poll

    async def relay_messages(self) -> None:
        client = redis.asyncio.from_url(settings.REDIS_URL, socket_connect_timeout=2, health_check_interval=10)
        async with client, client.pubsub() as pubsub:
            await pubsub.subscribe(REDIS_TOPIC)
            while True:
                match await pubsub.get_message(timeout=10):
                    case {"type": "message", "data": bytes(channels)}:
                        self.notify_listeners(channels.decode().split())
                    case {"type": "subscribe"}:  # also sent after a reconnection, when events may have been lost
                        self.notify_listeners(self.listeners)


@cache
def _get_redis_client(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1, retry=None)


_hub = _EventHub()
