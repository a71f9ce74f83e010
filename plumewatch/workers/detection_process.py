"""A detection process, which `up` starts. It stops when its pipe closes, as that does if `up` is killed."""

import os
import signal
import sys
import threading
from contextlib import closing, suppress
from functools import partial
from typing import Any

from channels.layers import DEFAULT_CHANNEL_LAYER, channel_layers
from django.conf import settings

from plumewatch.core.allocator import keep_freed_memory
from plumewatch.platform.startup import load_settings
from plumewatch.workers.pipe import ALIVE, EVENT, TASK, Pipe

GRACE_S = 10


class ParentsChannelLayer:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    def send_at_once(self, group: str, message: dict[str, Any]) -> None:
        self._pipe.send(EVENT, group, message)


def main(name: str) -> None:
    pipe = Pipe(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # What a library prints must not get into the pipe.
    os.dup2(2, 1)
    keep_freed_memory()
    load_settings()
    from plumewatch.apps.membership.models import Kind
    from plumewatch.core.queue import DETECTION, passing_on, run_here
    from plumewatch.workers.running import repeating, running

    if not settings.REDIS_URL:
        channel_layers.set(DEFAULT_CHANNEL_LAYER, ParentsChannelLayer(pipe))
    with (
        closing(pipe),
        passing_on(partial(pipe.send, TASK)),
        running(Kind.WORKER, [DETECTION], name=name),
        repeating(partial(pipe.send, ALIVE), 1),
    ):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            for _, task in pipe:
                run_here(*task)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # Its parent may be dead, and so unable to end it if a frame in hand hangs.
        (deadline := threading.Timer(GRACE_S, os._exit, [1])).daemon = True
        deadline.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
