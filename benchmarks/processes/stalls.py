"""How long a fire's message takes while a part of a cluster is frozen or cut off. The goal is 15 s.

Two workers, PostgreSQL, Valkey and SeaweedFS run on loopback. The worker at fault has the fire's view. If it is frozen
or cut off from everything, that happens as it opens the alarm. The clock runs from the fault to the webhook.
"""

import os
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.faults.stalls import STALLS, Stalls
from tests.support.installation import Installation
from tests.support.receivers import Receiver
from tests.support.servers import Postgres, Seaweed


def main() -> None:
    with ExitStack() as held:
        os.environ["PLUMEWATCH_DATA"] = scratch = held.enter_context(tempfile.TemporaryDirectory())
        postgres, seaweed, receiver = (held.enter_context(closing(kind())) for kind in (Postgres, Seaweed, Receiver))
        cluster = Installation(Path(scratch, "cluster"), postgres, seaweed.new_bucket(), "valkey-server")
        stalls = held.enter_context(closing(Stalls(held.enter_context(closing(cluster)), receiver)))
        for stall, camera in stalls.add_cameras(STALLS).items():
            print(f"{stall.replace('_', ' '):30}{getattr(stalls, stall)(camera):5.1f} s", flush=True)


if __name__ == "__main__":
    main()
