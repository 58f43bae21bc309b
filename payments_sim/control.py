"""The client that sets up and inspects a simulator, in this process or another."""

import json
from collections.abc import Iterable
from contextlib import closing
from typing import Any, Literal, cast

from payments_sim.protocol import Json, create_loopback_connection

TIMEOUT_SECONDS = 30


class ControlError(ValueError):
    """The simulator rejected the call. The message is that of its error response."""


class Control:
    """Each call opens its own connection, so an instance is thread-safe and survives a simulator restart."""

    def __init__(self, url: str) -> None:
        self.url = url

    def charge(self, amount: int, currency: str = "USD", id: str | None = None) -> Json:
        """Create a paid charge and its payment intent. If `id` exists, return that charge unchanged."""
        return cast(Json, self._call_method("charge", amount=amount, currency=currency, id=id))

    def fault(self, charge_id: str, *kinds: str, seconds: float | None = None) -> None:
        """Queue a fault for each of `kinds`. Each refund POST for `charge_id` consumes one."""
        self._call_method("fault", charge_id=charge_id, kinds=kinds, seconds=seconds)

    def chaos(self, rate: float, kinds: Iterable[str] = (), seed: int = 0) -> None:
        """Inject one of `kinds` into each refund POST with probability `rate`. A `rate` of 0 disables this."""
        self._call_method("chaos", rate=rate, kinds=sorted(kinds), seed=seed)

    def settle(self, refund_id: str, status: Literal["succeeded", "failed"] = "succeeded") -> None:
        self._call_method("settle", refund_id=refund_id, status=status)

    def outside_refund(self, charge_id: str, amount: int) -> Json:
        """Create an external refund, as the provider's dashboard would."""
        return cast(Json, self._call_method("outside_refund", charge_id=charge_id, amount=amount))

    def dispute(self, charge_id: str) -> Json:
        return cast(Json, self._call_method("dispute", charge_id=charge_id))

    def close_dispute(self, dispute_id: str, won: bool) -> None:
        self._call_method("close_dispute", dispute_id=dispute_id, won=won)

    def advance(self, seconds: float) -> None:
        """Advance the simulated clock: idempotency keys expire, pending refunds settle and late failures occur."""
        self._call_method("advance", seconds=seconds)

    def webhooks(self, url: str, secret: str) -> None:
        """Send subsequent events to the loopback `url`, signed with `secret`."""
        self._call_method("webhooks", url=url, secret=secret)

    def refunds(self, charge_id: str | None = None) -> list[Json]:
        """Every refund, failed ones included, oldest first."""
        return cast(list[Json], self._call_method("refunds", charge_id=charge_id))

    def requests(self, charge_id: str) -> int:
        """The number of refund POSTs received for `charge_id`, regardless of their outcome."""
        return cast(int, self._call_method("requests", charge_id=charge_id))

    def _call_method(self, name: str, **arguments: object) -> Any:
        with closing(create_loopback_connection(self.url, TIMEOUT_SECONDS)) as connection:
            body = json.dumps(arguments).encode()
            connection.request("POST", f"/_sim/{name}", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            result = json.load(response)
        if response.status != 200:
            raise ControlError(result["error"]["message"])
        return result
