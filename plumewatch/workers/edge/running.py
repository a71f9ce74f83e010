from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from plumewatch.apps.membership.models import Kind
from plumewatch.core.queue import CHORES, DETECTION
from plumewatch.core.tables import Row
from plumewatch.workers.edge import outbox, setup
from plumewatch.workers.edge.uplink import Uplink, client_for
from plumewatch.workers.running import repeating, running
from plumewatch.workers.sources.supervisor import RUNNERS


@contextmanager
def edge_box(server: str, token: str, own_sources: Mapping[str, Row], *, threads: int, host: str) -> Iterator[None]:
    uplink = Uplink(client_for(server, token), own_sources)
    with running(Kind.EMBEDDED, [CHORES, DETECTION, *RUNNERS], threads=threads, host=host), ExitStack() as parts:
        setup.connect([], own_sources)
        for work, every_s in [(uplink.report, 1), (uplink.send, 0.5), (uplink.fetch_models, 1)]:
            parts.enter_context(repeating(work, every_s))
        parts.enter_context(repeating(outbox.clear_old_frames, 60))
        yield
