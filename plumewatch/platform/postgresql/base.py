"""Django's PostgreSQL backend, with connections that give up on a frozen server.

No setting does that. A frozen server's kernel still answers keepalives and acknowledges data, which satisfies
`tcp_user_timeout`, and `statement_timeout` is for the server itself to enforce.
"""

import time
from typing import Any, TypeVar

import psycopg
from django.db.backends.postgresql import base
from psycopg.abc import PQGen

SILENCE_DOUBTED_AFTER_S = 10

T = TypeVar("T")


class Connection(psycopg.Connection[Any]):
    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """Every query, commit and health check comes through here."""
        return super().wait(self._unless_frozen(gen), *args, **kwargs)

    def _unless_frozen(self, steps: PQGen[T]) -> PQGen[T]:
        """psycopg resumes this ten times a second, whether or not the socket is ready."""
        heard_at = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                is_doubted = not (ready := (yield awaited)) and time.monotonic() - heard_at > SILENCE_DOUBTED_AFTER_S
                if is_doubted and self._is_frozen():
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server has stopped answering")
                if ready or is_doubted:
                    heard_at = time.monotonic()
                awaited = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _is_frozen(self) -> bool:
        """A migration or a wait for a lock may take any time, but the server then still answers a new connection."""
        try:
            psycopg.connect(self.info.dsn, password=self.info.password).close()
        except psycopg.OperationalError as error:
            # A refusal, such as for too many clients, is an answer.
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False


class DatabaseWrapper(base.DatabaseWrapper):
    def _configure_connection(self, connection: psycopg.Connection[Any]) -> Any:
        """Django offers no choice of class, but calls this for each new connection, pooled or not."""
        connection.__class__ = Connection
        return super()._configure_connection(connection)  # type: ignore[misc]
