"""Requests made up from the OpenAPI schema, against a web process on PostgreSQL. No worker runs what they start."""

import os
import sys
from pathlib import Path

from tests.support import footage
from tests.support.processes import need, run

# One call names another server, and two could shut out the tester. Most others get the id of a real record.
HOOKS = """
import itertools, os, schemathesis

turns = itertools.count()

@schemathesis.hook
def before_call(context, case, kwargs):
    if case.path == "/api/v1/fleet/test/":
        case.body, case.media_type = {"source": "snapshot", "url": os.environ["OWN_SERVER"]}, "application/json"
    if case.path.startswith(("/api/v1/tokens/{", "/api/v1/users/{")):
        case.path_parameters["id"] = 1
    elif "{id}" in case.path and case.method != "DELETE" and next(turns) % 4:
        case.path_parameters["id"] = {"snoozes": 2, "burns": 3}.get(case.path.split("/")[3], 1)
"""


def test_no_request_gets_a_server_error(prepare, postgres, receiver, tmp_path):
    cluster = prepare(postgres=postgres)
    token = cluster.command("token", "create", "--role", "admin")
    cluster.start().send([*range(-4, 7), 200])
    cluster.settle()
    admin, day = cluster.client("--role", "admin"), {"starts_at": "2099-01-01T00:00Z", "ends_at": "2099-01-02T00:00Z"}
    for path, body in {
        "masks": {"view": 1, "outline": [[0, 0], [0.1, 0], [0, 0.1]]},
        "snoozes": {"view": 1, "minutes": 60},
        "burns": {"place": "40, -8"} | day,
        "rules": {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["confirmed"]},
        "verdicts": {"alarm": 1, "decision": "confirmed"},
        "spot-checks/draw": {},
        "datasets": {},
        "datasets/1/export": {"format": "coco"},
    }.items():
        admin.post(f"{path}/", json=body).raise_for_status()
    cluster.command("terrain", "add", footage.terrain_file())
    cluster.processes["worker"].kill()
    (tmp_path / "hooks.py").write_text(HOOKS)
    arguments = [
        *[f"{cluster.url}/api/schema/", f"--header=Authorization: Bearer {token}", "--checks=not_a_server_error"],
        *[
            f"--phases={os.environ.get('FUZZ_PHASES', 'fuzzing')}",
            f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 20)}",
            f"--seed={os.environ.get('FUZZ_SEED', 1)}",
        ],
        *["--suppress-health-check=all", "--workers=1", "--no-color", "--warnings=off", "--generation-database=none"],
    ]
    env = {"SCHEMATHESIS_HOOKS": str(tmp_path / "hooks.py"), "OWN_SERVER": receiver.address}
    done = run("run", *arguments, env=env, cwd=tmp_path, command=[need("schemathesis", Path(sys.executable).parent)])
    assert done.returncode == 0, done.stdout[-9000:] + done.stderr[-2000:]
    assert "Internal Server Error" not in cluster.processes["web"].output
