"""Watches the system calls, so that native code counts too."""

import os
import re
import subprocess
import sys

from tests.support import footage
from tests.support.installation import AS_A_BROWSER
from tests.support.processes import PLUMEWATCH, need

FIRE = range(-4, 7)


def traced(log, *command):
    # Libraries fall silent under CI by themselves, which would prove nothing of a user's machine.
    plain = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={log.parent}"]
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    return [
        need("strace"),
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-s0",
        "-e",
        calls,
        "-o",
        str(log),
        *plain,
        *map(str, command),
    ]


def contacted(log):
    return re.findall(r".*AF_INET.*", log.read_text())


def test_the_trace_would_show_a_connection(tmp_path, receiver):
    script = f"import httpx; httpx.get({receiver.address!r})"
    subprocess.run(traced(tmp_path / "trace", sys.executable, "-c", script), check=True)
    assert len(contacted(tmp_path / "trace")) == 1


def test_a_server_that_finds_a_fire_contacts_nobody(prepare, tmp_path):
    embedded = prepare()
    settings = [f"{name}={value}" for name, value in embedded.env.items()]
    embedded.launch("web", traced(tmp_path / "trace", *settings, *PLUMEWATCH, "up", "--port", embedded.port))
    embedded.connect().send(FIRE)
    embedded.settle()
    admin = embedded.client("--role", "admin")
    admin.post("verdicts/", json={"alarm": 1, "decision": "confirmed"}).raise_for_status()
    admin.get(embedded.login_link("ana", "admin"), headers=AS_A_BROWSER)
    for page in ("/", "/map/", "/models/", "/setup/system/", "/api/docs/"):
        assert not re.search(r'(src|href)="(https?:)?//', admin.get(embedded.url + page).raise_for_status().text)
    assert contacted(tmp_path / "trace") == []


def test_scanning_contacts_nobody_on_either_runtime(tmp_path):
    folder = footage.write_folder(tmp_path / "view", FIRE)
    for runtime in ("auto", "onnxruntime"):
        command = traced(tmp_path / "trace", *PLUMEWATCH, "scan", folder, "--runtime", runtime)
        subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)
        assert contacted(tmp_path / "trace") == []
