"""A cluster whose parts freeze or are cut off, which unlike a death closes no connection and frees no lock."""

import json
import signal
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import httpx
import psycopg

from tests.support.processes import PLUMEWATCH, eventually
from tests.support.thin_link import Relay

STALLS = ("frozen_worker", "frozen_broker", "worker_cut_off", "worker_cut_off_from_storage")
"""Methods of `Stalls`. Each lights a fire, and gives the seconds until its message came, with the fault still there."""
WORKERS, SERVERS = ("worker", "second"), ("DATABASE_URL", "REDIS_URL", "AWS_ENDPOINT_URL")
BEFORE, FIRE = range(-4, 0), range(7)
GATE = """
CREATE FUNCTION gate() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END'
LANGUAGE plpgsql SET lock_timeout = 0;
CREATE TRIGGER gate BEFORE INSERT ON alarms_alarm FOR EACH ROW EXECUTE FUNCTION gate();
"""
AT_THE_GATE = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (0, 1) AND NOT granted"
WORKER_NAMES = """
SELECT DISTINCT name, split_part(application_name, ' ', 1) FROM cluster_process, pg_stat_activity
WHERE kind = 'worker' AND application_name LIKE '% ' || tag AND fault = '' AND seen_at > now() - interval '3 s'
"""


class Partition(Relay):
    """While it is cut nothing passes, and neither end is told."""

    def __init__(self, to_port):
        self.passes = threading.Event()
        self.passes.set()
        super().__init__(to_port)

    def connected(self):
        self.passes.wait()

    def carry(self, size, *, is_upward):
        self.passes.wait()


class Stalls:
    """Starts `cluster` with two workers, which each reach the servers through proxies of their own."""

    def __init__(self, cluster, receiver):
        self._cluster, self._receiver, self._links, self._held = cluster, receiver, {}, ExitStack()
        cluster.launch("web", [*PLUMEWATCH, "web", "--port", str(cluster.port)])
        for worker in WORKERS:
            own = {server: self._proxied(worker, server) for server in SERVERS}
            own["DATABASE_URL"] += f"?application_name={worker}"
            cluster.launch(worker, [*PLUMEWATCH, "worker"], **own)
        self.admin = cluster.connect().client("--role", "admin")
        for event in ("raised", "confirmed"):
            rule = {"name": event, "channel": "webhook", "address": receiver.address, "events": [event]}
            self.admin.post("rules/", json=rule).raise_for_status()
        self._sql(GATE)
        self._workers()

    def close(self):
        self._held.close()

    def add_cameras(self, names):
        """On masts far apart. Gives each one's client."""
        rows = [f"{name},{name},{3 * number},0" for number, name in enumerate(names)]
        (listed := self._cluster.folder / "more.csv").write_text("\n".join(["site,camera,latitude,longitude", *rows]))
        self._cluster.command("cameras", "import", listed)
        ids, clients = {one["name"]: one["id"] for one in self._cluster.listed("cameras")}, {}
        for name in names:
            headers = {
                "Authorization": f"Bearer {self.admin.post('tokens/', json={'camera': ids[name]}).json()['secret']}"
            }
            clients[name] = httpx.Client(base_url=self.admin.base_url, headers=headers, timeout=60)
        return clients

    def frozen_worker(self, camera):
        """In the transaction that opens the alarm, so with the view's lease and the alarms' lock."""
        return self._while_opening(camera, self._frozen)

    def worker_cut_off(self, camera):
        return self._while_opening(camera, lambda worker: self._cut(worker, *SERVERS))

    def worker_cut_off_from_storage(self, camera):
        return self._before_the_fire(camera, lambda worker: self._cut(worker, "AWS_ENDPOINT_URL"))

    def frozen_broker(self, camera):
        return self._before_the_fire(camera, lambda worker: self._frozen("redis"))

    def _while_opening(self, camera, fault):
        worker = self._watch(camera)
        with psycopg.connect(self._cluster.env["DATABASE_URL"], autocommit=True) as gate:
            gate.execute("SELECT pg_advisory_lock(1)")
            self._cluster.send(FIRE, camera=camera)
            eventually(lambda: self._sql(AT_THE_GATE) != [(0,)])
            with fault(worker):
                gate.close()
                return self._seconds_until_told(time.monotonic())

    def _before_the_fire(self, camera, fault):
        with fault(self._watch(camera)):
            started = time.monotonic()
            self._cluster.send(FIRE, camera=camera)
            return self._seconds_until_told(started)

    def _watch(self, camera):
        """Gives the worker that has the camera's view."""
        self._cluster.settle()
        workers = self._workers()

        def handled():
            counts = self._cluster.metrics()
            return {name: counts.get(("plumewatch_judging_seconds_count", name), 0) for name in workers}

        before = handled()
        self._cluster.send(BEFORE, camera=camera)
        self._cluster.settle()
        [self._view] = {frame["view"] for frame in self._cluster.listed("frames", page_size=len(BEFORE))}
        return workers[eventually(lambda: [name for name, count in handled().items() if count - before[name] > 2])[0]]

    def _seconds_until_told(self, since):
        eventually(lambda: self._view in {json.loads(body)["alarm"]["view"] for body in self._receiver.bodies})
        return time.monotonic() - since

    def _workers(self):
        """By their names in the cluster, once both are well and every process has had a heartbeat to learn of it."""
        workers = eventually(lambda: len(found := dict(self._sql(WORKER_NAMES))) == len(WORKERS) and found)
        time.sleep(2)
        return workers

    @contextmanager
    def _frozen(self, name):
        self._cluster.processes[name].signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._cluster.processes[name].signal(signal.SIGCONT)

    @contextmanager
    def _cut(self, worker, *servers):
        with ExitStack() as mending:
            for server in servers:
                self._links[worker, server].passes.clear()
                mending.callback(self._links[worker, server].passes.set)
            yield

    def _proxied(self, worker, server):
        port = urlsplit(address := self._cluster.env[server]).port
        link = self._links[worker, server] = self._held.enter_context(closing(Partition(port)))
        return address.replace(f":{port}", f":{link.port}")

    def _sql(self, statement):
        with psycopg.connect(self._cluster.env["DATABASE_URL"], autocommit=True) as database:
            cursor = database.execute(statement)
            return cursor.description and cursor.fetchall()
