"""Requests made up from the OpenAPI schema, against a web process on PostgreSQL. No worker runs what they start."""

import os
import sys
from pathlib import Path

from tests.support import footage
from tests.support.processes import need, run

# Only these calls name another server, or could shut out the tester. Each is kept to what the test set up.
HOOKS = """
import os, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if case.path == "/api/v1/fleet/test/":
        case.body, case.media_type = {"source": "snapshot", "url": os.environ["OWN_SERVER"]}, "application/json"
    if case.path.startswith(("/api/v1/tokens/{", "/api/v1/users/{")):
        case.path_parameters["id"] = 2
"""


def test_no_request_gets_a_server_error(prepare, postgres, receiver, tmp_path):
    cluster = prepare(postgres=postgres)
    token = cluster.command("token", "create", "--role", "admin")
    cluster.start().send(range(-4, 7))
    cluster.settle()
    cluster.command("terrain", "add", footage.terrain_file())
    cluster.processes["worker"].kill()
    (tmp_path / "hooks.py").write_text(HOOKS)
    arguments = [
        *[f"{cluster.url}/api/schema/", f"--header=Authorization: Bearer {token}", "--checks=not_a_server_error"],
        *["--phases=coverage,fuzzing", f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 12)}", "--seed=1"],
        *["--suppress-health-check=all", "--workers=1", "--no-color", "--generation-database=none"],
    ]
    env = {"SCHEMATHESIS_HOOKS": str(tmp_path / "hooks.py"), "OWN_SERVER": receiver.address}
    done = run("run", *arguments, env=env, cwd=tmp_path, command=[need("schemathesis", Path(sys.executable).parent)])
    assert done.returncode == 0, done.stdout[-9000:] + done.stderr[-2000:]
    assert "Traceback" not in cluster.processes["web"].output
