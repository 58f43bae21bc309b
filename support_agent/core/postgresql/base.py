"""Django's PostgreSQL backend, with a connection pool that recovers immediately after a server restart.

The pool's own health check costs a round trip per checkout and backs off exponentially after each dead connection, so
requests would time out for most of a minute.
"""

import select
from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _is_closed_by_server(connection):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection


def _is_closed_by_server(connection: Any) -> bool:
    """The socket of an idle connection becomes readable only when the server closes it."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))
