"""Idempotency keys with Stripe's semantics. A request with an empty key is always executed."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from payments_sim.protocol import ApiError, Json, Response
from payments_sim.store import Store

KEY_TTL_SECONDS = 24 * 60 * 60
MAX_KEY_LENGTH = 255


def build_key_in_use_error() -> ApiError:
    return ApiError("Another request with this idempotency key is in progress.", 409, code="idempotency_key_in_use")


class IdempotencyKeys:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Not persisted, because a request in progress ends with the process.
        self._keys_in_progress: set[str] = set()
        self._lock = threading.Lock()

    @contextmanager
    def lock_key(self, key: str) -> Iterator[None]:
        if len(key) > MAX_KEY_LENGTH:
            raise ApiError(f"An idempotency key may have at most {MAX_KEY_LENGTH} characters.")
        with self._lock:
            if key and key in self._keys_in_progress:
                raise build_key_in_use_error()
            self._keys_in_progress.add(key)
        try:
            yield
        finally:
            with self._lock:
                self._keys_in_progress.discard(key)

    def execute_once(self, key: str, params: Json, execute: Callable[[], Response]) -> Response:
        """Replay the response stored under `key`, or call `execute` and store its response, whatever the status."""
        if not key:
            return execute()
        now = self._store.get_time()
        stored = self._store.fetch_one("SELECT * FROM keys WHERE key = ? AND created > ?", key, now - KEY_TTL_SECONDS)
        if stored:
            if json.loads(stored["params"]) != params:
                raise ApiError(f"The key '{key}' was first used with other parameters.", type="idempotency_error")
            return Response(stored["status"], json.loads(stored["body"]), is_replay=True)
        response = execute()
        self._store.execute(
            "REPLACE INTO keys VALUES (?, ?, ?, ?, ?)",
            key,
            json.dumps(params),
            response.status,
            json.dumps(response.body),
            now,
        )
        return response

    def delete_key(self, key: str) -> None:
        self._store.execute("DELETE FROM keys WHERE key = ?", key)
