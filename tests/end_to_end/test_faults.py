"""Things die, freeze and are cut off while fires burn. Set FAULTS_SEED for another order and timing."""

import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta

import httpx
import psycopg
from PIL import Image
from websockets.sync.client import connect

from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage
from tests.support.faults.stalls import STALLS, WORKERS, Stalls
from tests.support.processes import PLUMEWATCH, eventually
from tests.support.servers import Postgres, Seaweed

FIRE, FIRES = range(-4, 9), 5
FRAME_EVERY_S, FIRE_EVERY_S = 1.0, 6.0
CRASHING_DETECTOR = """
import os, plumewatch.vision.inference.detector as module
from plumewatch.cli import main
detect = module.Detector.detect
is_wide = lambda channels: channels.shape[-1] > 2.5 * channels.shape[-2]
module.Detector.detect = lambda *given: os.abort() if is_wide(given[-1]) else detect(*given)
main()
"""


def insist(request):
    """As a camera or an operator does: again, until it is acknowledged."""

    def attempt():
        response = request()
        assert response.is_success or response.status_code == 503, response.text
        return response.is_success and response.json()

    return eventually(attempt, 180)


def restart_those_refused(cluster):
    """As a service manager would, since a process that starts while the database is down exits."""
    for process in cluster.processes.values():
        if process.has_ended:
            assert "The database cannot be used" in process.output
            process.start()


def minute_of_alarm_without_faults(detector):
    state = ViewState()
    for minute in FIRE:
        state, decision = step(detector, state, Frame(Picture.from_bytes(footage.jpeg(minute)), footage.at(minute)))
        if decision.opened:
            return minute
    raise AssertionError


def test_nothing_is_lost_when_each_part_dies_freezes_or_is_cut_off_in_turn(prepare, receiver, detector):
    rng = random.Random(os.environ.get("FAULTS_SEED", "0"))
    with closing(Postgres()) as postgres, closing(Seaweed()) as seaweed, ExitStack() as held:
        cluster = prepare(postgres=postgres, broker="valkey-server", env=seaweed.new_bucket())
        with psycopg.connect(cluster.env["DATABASE_URL"]) as database:
            # Until one, a crash would wind the sequences back to where the template had them.
            database.execute("CHECKPOINT")
        cluster.launch("scheduler", [*PLUMEWATCH, "scheduler"])
        stalls, names = held.enter_context(closing(Stalls(cluster, receiver))), list("abcde"[:FIRES])
        admin, cameras = stalls.admin, stalls.add_cameras([*names, *STALLS])

        def burn(number, name):
            time.sleep(number * FIRE_EVERY_S)
            acknowledged = {}
            for minute in FIRE:
                acknowledged[insist(lambda minute=minute: cluster.upload(minute, camera=cameras[name]))["id"]] = minute
                time.sleep(FRAME_EVERY_S)
            alarm = eventually(lambda: insist(lambda: admin.get("alarms/", params={"camera": name}))["results"], 180)[0]
            verdict = insist(lambda: admin.post("verdicts/", json={"alarm": alarm["id"], "decision": "confirmed"}))
            return acknowledged, verdict["id"]

        victims = [*(cluster.processes[name] for name in ("web", "worker", "redis")), postgres.process, seaweed.process]
        with ThreadPoolExecutor(FIRES) as threads:
            fires = [threads.submit(burn, *numbered) for numbered in enumerate(names)]
            for victim in rng.sample(victims, len(victims)):
                time.sleep(rng.uniform(3, 6))
                assert not all(fire.done() for fire in fires)
                victim.kill()
                time.sleep(rng.uniform(1, 3))
                victim.start()
            eventually(lambda: restart_those_refused(cluster) or all(fire.done() for fire in fires), 300)
            outcomes = [fire.result() for fire in fires]
        cluster.wait_until_up()
        cluster.settle()

        frames = {frame["id"]: frame for frame in cluster.listed("frames")}
        acknowledged = {pk: minute for sent, _ in outcomes for pk, minute in sent.items()}
        assert (frames.keys(), len(frames)) == (acknowledged.keys(), FIRES * len(FIRE))
        assert {frame["status"] for frame in frames.values()} == {"judged"}
        for pk, minute in acknowledged.items():
            assert admin.get(cluster.url + frames[pk]["image"]).content == footage.jpeg(minute)
        assert sorted(one["id"] for one in cluster.listed("verdicts")) == sorted(verdict for _, verdict in outcomes)
        alarms, latest = cluster.listed("alarms"), footage.at(minute_of_alarm_without_faults(detector))
        assert sorted((one["camera"], one["state"]) for one in alarms) == [(name, "confirmed") for name in names]
        assert all(datetime.fromisoformat(one["opened_at"]) <= latest + timedelta(minutes=2) for one in alarms)
        due = {(event, one["id"]) for one in alarms for event in ("raised", "confirmed")}
        eventually(lambda: {(one["type"], one["alarm"]["id"]) for one in map(json.loads, receiver.bodies)} == due)

        for stall in rng.sample(STALLS, len(STALLS)):
            getattr(stalls, stall)(cameras[stall])
        cluster.settle()
        assert sorted(one["camera"] for one in cluster.listed("alarms")) == sorted(cameras)
        assert {frame["status"] for frame in cluster.listed("frames", page_size=1000)} == {"judged"}
        # Their locks did not have to wait for a time-out.
        logs = "".join(cluster.processes[name].output for name in (*WORKERS, "scheduler"))
        assert "transactions of a process that has fallen silent" in logs
        live = cluster.url.replace("http", "ws") + "/api/v1/live/"
        with connect(live, additional_headers={"Authorization": admin.headers["Authorization"]}, proxy=None) as socket:
            cluster.send(FIRE)
            eventually(lambda: json.loads(socket.recv(60))["type"] == "alarm.opened")
        assert not [name for name, process in cluster.processes.items() if process.has_ended]


def test_a_frame_that_kills_the_process_is_set_aside_and_blocks_nothing(prepare):
    embedded = prepare()
    server = embedded.launch("web", [sys.executable, "-c", CRASHING_DETECTOR, "up", "--port", str(embedded.port)])
    embedded.connect()
    poison = footage.encoded(Image.fromarray(footage.texture(666, 222)))
    with suppress(httpx.TransportError):
        embedded.camera.post("frames/", files={"image": poison}, data={"captured_at": footage.at(-5).isoformat()})
    crashes = 0

    def is_set_aside():
        nonlocal crashes
        if server.has_ended:
            crashes += 1
            server.start()
        return embedded.listed("frames", status="failed")

    assert [frame["width"] for frame in eventually(is_set_aside)] == [666]
    embedded.send(FIRE)
    embedded.settle()
    assert (crashes, len(embedded.listed("alarms"))) == (3, 1)
