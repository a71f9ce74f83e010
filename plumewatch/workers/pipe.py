"""Carries tasks and the consoles' events between `up` and a detection process, as lines of JSON."""

import json
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

TASK, EVENT, ALIVE = "task", "event", "alive"


class Pipe:
    """Sending never waits, so a frozen reader holds up nobody. The sweep makes up for a task that is lost."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._unsent = queue.SimpleQueue[bytes]()
        self._writer = threading.Thread(target=self._write, name="pipe", daemon=True)
        self._writer.start()

    def send(self, kind: str, *content: object) -> None:
        if self._writer.is_alive():
            self._unsent.put(json.dumps([kind, content]).encode() + b"\n")

    def __iter__(self) -> Iterator[tuple[str, list[Any]]]:
        """Until the other end closes or dies."""
        with self._incoming:
            yield from (json.loads(line) for line in self._incoming if line.endswith(b"\n"))

    def close(self) -> None:
        """After what has been sent, if the other end takes that soon."""
        self._unsent.put(b"")
        self._writer.join(1)

    def _write(self) -> None:
        with suppress(OSError), self._outgoing:
            while line := self._unsent.get():
                self._outgoing.write(line)
                self._outgoing.flush()
