"""A storm: 500 views on 100 masts all see smoke at once, with ten consoles open. Then a fire shows far away.

    .venv/bin/python -m benchmarks.storm [--cloud] [--cluster] [--masts N]

Each mast's five cameras are uncalibrated, and look at its five nearest of 50 fires; with `--cloud`, anywhere.
The clock starts as the first alarming frame is sent. The far fire's frame follows the storm's last, so all are ahead
of it. The cameras, the consoles and the webhook's receiver run on the same cores. The pictures are simulated.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks.consoles import open_consoles
from benchmarks.uploading import CONNECTIONS, Uplink, noon_longitude
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage
from tests.support.installation import CAMERAS, Installation
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.servers import Postgres

CAMERAS_A_MAST, CONSOLES, MASTS_APART_M = 5, 10, 20_000
MINUTES = (-1, *range(8, 15))
"""Of the fire. Each camera sends a frame of each, up to the one that rings."""
PLUME_OFF_CENTRE = 10.2
STORM_S, FAR_FIRE_S = 30, 5


def camera_list(masts: int, *, is_cloud: bool) -> str:
    """Where it is noon. A camera's name ends in the number of its fire. The last camera is the far one."""
    rng, side = random.Random(0), round(masts**0.5)
    corner = Place(20, noon_longitude() * 0.95)

    def place(north: float, east: float) -> Place:
        return corner.moved(0, north * MASTS_APART_M).moved(90, east * MASTS_APART_M)

    fires, rows = [place(side * rng.random(), side * rng.random()) for _ in range(masts // 2)], []
    for number in range(masts):
        mast = place(number // side + rng.random() / 2, number % side + rng.random() / 2)
        ways = [mast.towards(fire) for fire in fires]
        for index, (bearing, _) in sorted(enumerate(ways), key=lambda way: way[1][1])[:CAMERAS_A_MAST]:
            azimuth = rng.uniform(0, 360) if is_cloud else (bearing - PLUME_OFF_CENTRE + rng.gauss(0, 1.5)) % 360
            rows.append(f"mast {number},storm-{number}-{index},{mast.latitude},{mast.longitude},,{azimuth:.1f},60,")
    return CAMERAS + "\n".join([*rows, f"Far,far,10,{corner.longitude},,0,60,"])


def minutes_until_it_rings() -> tuple[int, ...]:
    detector, state = Detector(), ViewState()
    for count, minute in enumerate(MINUTES, 1):
        state, decision = step(detector, state, Frame(Picture.from_bytes(footage.jpeg(minute)), footage.at(minute)))
        if decision.opened:
            return MINUTES[:count]
    raise AssertionError("The fire does not ring.")


def cpu_s(installation: Installation) -> float:
    parents = [psutil.Process(one.pid) for one in installation.processes.values()]
    return sum(sum(one.cpu_times()[:2]) for parent in parents for one in (parent, *parent.children(recursive=True)))


def fires_by_incident(installation: Installation) -> list[Counter[str]]:
    found = defaultdict[int, Counter[str]](Counter)
    for alarm in installation.listed("alarms", page_size=1000):
        if alarm["camera"] != "far":
            found[alarm["incident"]][alarm["camera"].rpartition("-")[2]] += 1
    return list(found.values())


def measure(installation: Installation, receiver: Receiver) -> bool:
    *before, ringing = minutes_until_it_rings()
    admin = installation.client("--role", "admin")
    link, threads = Uplink(installation.port), ThreadPoolExecutor(CONNECTIONS)
    rule = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    admin.post("rules/", json=rule).raise_for_status()
    cameras = [one for one in installation.listed("cameras", page_size=1000) if one["name"] != "north"]
    tokens = {one["name"]: admin.post("tokens/", json={"camera": one["id"]}).json()["secret"] for one in cameras}
    far, storm, now = tokens.pop("far"), random.Random(0).sample(list(tokens.values()), len(tokens)), time.time()

    def send(senders: list[str], minute: int) -> None:
        picture, captured_at = footage.jpeg(minute), now + 60 * (minute - ringing)
        list(threads.map(lambda token: link.upload(token, picture, captured_at=captured_at), senders))

    for minute in before:
        send([*storm, far], minute)
        eventually(lambda: time.sleep(0.5) or not installation.listed("frames", status="pending", page_size=1), 300)
    assert not receiver.posts, "It rang too soon."
    consoles, arrivals = open_consoles(installation, CONSOLES), {}
    started, cpu_before = time.monotonic(), cpu_s(installation)
    send(storm, ringing)
    far_sent = time.monotonic()
    send([far], ringing)
    read = 0
    while len(arrivals) <= len(storm) and time.monotonic() - started < 10 * STORM_S:
        time.sleep(0.05)
        for body in receiver.bodies[read:]:
            arrivals.setdefault(json.loads(body)["alarm"]["camera"], time.monotonic())
            read += 1
    used_s, never = cpu_s(installation) - cpu_before, float("inf")
    far_s, storm_s = arrivals.pop("far", never) - far_sent, max(arrivals.values(), default=never) - started
    for console in consoles:
        console.close()
    incidents = fires_by_incident(installation)
    astray = sum(fires.total() - max(fires.values()) for fires in incidents)
    print(f"Uploaded in {far_sent - started:.1f} s. {len(arrivals)} of {len(storm)} were sent in {storm_s:.1f} s.")
    print(f"The far fire was sent {far_s:.1f} s after its upload began.")
    print(f"The storm made {len(incidents)} incidents, and {astray} alarms are in one that is mostly another fire's.")
    print(f"Plumewatch took {used_s:.1f} s of CPU; its consoles made {sum(one.requests for one in consoles)} requests.")
    return len(arrivals) == len(storm) and storm_s <= STORM_S and far_s <= FAR_FIRE_S


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cloud", action="store_true")
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--masts", type=int, default=100)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        receiver = stack.enter_context(closing(Receiver()))
        postgres = stack.enter_context(closing(Postgres())) if options.cluster else None
        cameras = camera_list(options.masts, is_cloud=options.cloud)
        installation = stack.enter_context(closing(Installation(folder, postgres, cameras=cameras)))
        sys.exit(not measure(installation.start(), receiver))


if __name__ == "__main__":
    main()
