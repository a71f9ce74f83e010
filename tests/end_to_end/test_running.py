import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support import footage
from tests.support.installation import AS_A_BROWSER
from tests.support.processes import PLUMEWATCH, eventually, free_port, run

FIRE = range(-4, 7)
TWO_PROCESSES = {"PLUMEWATCH_DETECTION_PROCESSES": "2", "PLUMEWATCH_MEMORY_GB": "3"}
WITHOUT_A_SWEEP = """
from plumewatch.platform.startup import load_settings
load_settings()
from plumewatch.cli import main
from plumewatch.workers import tasks
tasks.sweep = lambda queues: None
main()
"""


def live(installation, client):
    address = installation.url.replace("http", "ws") + "/api/v1/live/"
    return connect(address, additional_headers={"Authorization": client.headers["Authorization"]}, proxy=None)


def events(socket):
    """For a minute in all, or heartbeats would keep a test waiting for ever."""
    deadline = time.monotonic() + 60
    while True:
        yield json.loads(socket.recv(max(deadline - time.monotonic(), 0)))


def next_event(socket, kind):
    return next(event for event in events(socket) if event["type"] == kind)


def test_an_uploaded_fire_is_pushed_as_an_alarm_and_answered(either):
    with live(either, either.operator) as socket:
        either.send(FIRE)
        alarm = next_event(socket, "alarm.opened")["alarm"]
        assert (alarm["camera"], alarm["state"]) == ("north", "open")
        either.operator.post("verdicts/", json={"alarm": alarm["id"], "decision": "confirmed"}).raise_for_status()
        assert next_event(socket, "alarm.answered")["alarm"]["state"] == "confirmed"
    either.settle()
    assert [one["id"] for one in either.listed("alarms")] == [alarm["id"]]
    assert "Traceback" not in "".join(process.output for process in either.processes.values())


def test_acknowledged_frames_survive_kill_9_and_give_one_alarm(either):
    ours = [process for name, process in either.processes.items() if name != "redis"]
    either.send(FIRE[:7])
    for process in ours:
        process.kill()
    for process in ours:
        process.start()
    either.wait_until_up()
    assert [either.upload(minute).status_code for minute in FIRE] == [200] * 7 + [201] * 4
    either.settle()
    frames = either.listed("frames", ordering="captured_at")
    assert [either.operator.get(either.url + one["image"]).content for one in frames] == list(map(footage.jpeg, FIRE))
    assert len(either.listed("alarms")) == 1


def test_racing_repeats_are_stored_once(either):
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(response.status_code for response in pool.map(either.upload, [0] * 8))
    assert statuses == [200] * 7 + [201]
    assert len(either.listed("frames")) == len(list(either.folder.rglob("*.jpg"))) == 1


def test_frames_wait_for_a_worker_and_two_workers_share_them(cluster):
    cluster.processes["worker"].kill()
    for preset in "012":
        cluster.send(FIRE, preset=preset, camera=cluster.add_camera(f"camera-{preset}"))
    assert len(cluster.listed("frames", status="pending")) == 33
    cluster.processes["worker"].start()
    cluster.launch("second", [*PLUMEWATCH, "worker"])
    cluster.settle()
    assert sorted(alarm["preset"] for alarm in cluster.listed("alarms")) == ["0", "1", "2"]


def test_up_detects_in_children_that_it_replaces_and_that_die_with_it(prepare, receiver):
    up = prepare(env=TWO_PROCESSES)
    parent = psutil.Process(up.launch("web", [sys.executable, "-c", WITHOUT_A_SWEEP, "up", "--port", str(up.port)]).pid)
    rule = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    up.connect().client("--role", "admin").post("rules/", json=rule).raise_for_status()
    assert [float(child.environ()["PLUMEWATCH_MEMORY_GB"]) for child in parent.children()] == [1.5, 1.5]

    def total(name, *labels):
        return sum(value for key, value in up.metrics().items() if key[: 1 + len(labels)] == (name, *labels))

    # A child's own sweep takes only frames that have waited for a second.
    earlier = iter(range(-1000, FIRE[0]))
    eventually(
        lambda: up.upload(next(earlier)) and not up.settle() and total("plumewatch_waiting_seconds_bucket", "1.0")
    )
    up.send(FIRE[:5])
    up.settle()
    killed, frozen = parent.children()
    killed.kill()
    frozen.send_signal(signal.SIGSTOP)
    with live(up, up.operator) as socket:
        up.send(FIRE[5:])
        assert next_event(socket, "alarm.opened")["alarm"]["camera"] == "north"
    eventually(lambda: receiver.bodies)
    eventually(lambda: total("plumewatch_detection_process_deaths_total") == 2)
    eventually(lambda: not total("plumewatch_detection_processes_down"))
    assert "died and were started again: 2" in up.command("doctor")
    assert (total("plumewatch_processes", "worker"), len(up.listed("alarms")), frozen.is_running()) == (2, 1, False)

    children = parent.children()
    parent.kill()
    assert len(children) == 2
    eventually(lambda: all(map(has_ended, children)))
    assert "Traceback" not in up.processes["web"].output


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_web_processes_share_limits_and_memories_and_everything_goes_on_without_redis(prepare, postgres):
    cluster, port = prepare(postgres=postgres), free_port()
    second = cluster.launch("second", [*PLUMEWATCH, "web", "--port", str(port)])
    urls = [cluster.start().url, f"http://127.0.0.1:{port}"]
    eventually(lambda: httpx.get(f"{urls[1]}/readyz", timeout=30).is_success)

    def detect(minute, view, url):
        fields = {"view": view, "captured_at": footage.at(minute).isoformat()}
        return cluster.camera.post(f"{url}/api/v1/detect/", files={"image": footage.jpeg(minute)}, data=fields).json()

    in_turn = [detect(minute, "in turn", urls[minute % 2]) for minute in FIRE]
    assert in_turn == [detect(minute, "at one", urls[0]) for minute in FIRE]
    assert in_turn[-1]["detections"][0]["alarm"] == 1
    exports = [cluster.operator.get(f"{urls[turn % 2]}/api/v1/alarms/csv/").status_code for turn in range(32)]
    assert exports == [200] * 30 + [429] * 2

    cluster.processes["worker"].wait_for("Worker ready")
    cluster.processes["redis"].kill()
    assert detect(FIRE.stop, "at one", urls[0])["has_memory"]
    with httpx.Client(headers=AS_A_BROWSER, follow_redirects=True, timeout=30) as browser:
        assert browser.get(second.wait_for(r"http://\S+/login/\S+")).raise_for_status().url.path == "/"
    cluster.send(FIRE)
    cluster.settle()
    assert len(cluster.listed("alarms")) == 1


def test_web_and_worker_outlive_a_database_restart(cluster, postgres):
    cluster.send(FIRE[:5])
    cluster.settle()
    postgres.process.stop(signal=2)
    assert cluster.upload(FIRE[5]).status_code == 503
    postgres.process.start()
    cluster.wait_until_up()
    cluster.send(FIRE[5:])
    assert eventually(lambda: cluster.listed("alarms"))


def test_an_oversized_upload_is_refused_with_or_without_a_length(embedded):
    huge = bytes(70 * 2**20)
    for content in (huge, iter([huge])):
        response = embedded.camera.post(
            "frames/", content=content, headers={"Content-Type": "multipart/form-data; boundary=x"}
        )
        assert (response.status_code, "64 MiB" in response.text) == (413, True)
    assert embedded.upload(0).status_code == 201


def test_the_socket_refuses_a_camera_and_closes_on_a_revoked_token(embedded):
    with pytest.raises(InvalidStatus):
        live(embedded, embedded.camera)
    with live(embedded, embedded.operator) as socket:
        embedded.command("token", "revoke", embedded.operator.headers["Authorization"].split()[1])
        with pytest.raises(ConnectionClosed, match="4401"):
            next_event(socket, "none")


def test_a_limited_persons_socket_tells_of_their_sites_and_closes_when_they_are_disabled(either):
    other = either.add_camera("other")
    either.command("user", "create", "lena", "--role", "operator", "--site", "Ridge")
    with live(either, either.client("--user", "lena")) as socket:
        either.send(FIRE, camera=other)
        either.settle()
        either.send(FIRE)
        first = next(event for event in events(socket) if event != {"type": "heartbeat"})
        assert (first["type"], first["alarm"]["camera"]) == ("alarm.opened", "north")
        either.command("user", "set", "lena", "--disable")
        with pytest.raises(ConnectionClosed, match="4401"):
            next_event(socket, "none")


def test_the_doctor_works_when_nothing_else_does(tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    env = {"DATABASE_URL": f"postgres://me:s3cret@{nowhere}/db", "REDIS_URL": f"redis://:s3cret@{nowhere}/0"}
    env |= {"PLUMEWATCH_BUCKET": "frames", "AWS_ENDPOINT_URL": f"http://{nowhere}", "PLUMEWATCH_MODEL": "none"}
    env |= {"AWS_ACCESS_KEY_ID": "me", "AWS_SECRET_ACCESS_KEY": "s3cret", "PLUMEWATCH_DATA": str(tmp_path)}
    done = run("doctor", env=env)
    assert (done.returncode, done.stderr, "s3cret" in done.stdout) == (1, "", False)
    assert all(name in done.stdout for name in ("DATABASE_URL", "REDIS_URL", "PLUMEWATCH_BUCKET", "PLUMEWATCH_MODEL"))


def test_up_listens_on_loopback_prints_a_first_link_and_stops_cleanly(install):
    web = (embedded := install(env=TWO_PROCESSES)).processes["web"]
    assert (
        httpx.get(web.wait_for(r"http://127\.0\.0\.1:\d+/login/\S+"), headers=AS_A_BROWSER).headers["location"] == "/"
    )
    assert embedded.command("user", "link", "admin").startswith(embedded.url)
    assert f"already running here, at {embedded.url}" in run("up", "--port", 0, env=embedded.env).stderr
    children = psutil.Process(web.pid).children()
    assert (web.stop(), [child.is_running() for child in children]) == (0, [False, False])
    assert ("ERROR" in web.output, "is not running" in run("doctor", env=embedded.env).stdout) == (False, True)
