import re
import socket
import stat

import pytest

from tests.support.installation import Installation
from tests.support.processes import run


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("commands"))


def test_a_token_is_printed_alone_stored_hashed_and_can_be_revoked(installation):
    secret = installation.command("token", "create", "--camera", "NORTH")
    assert re.fullmatch(r"pw_[\w-]{43}", secret)
    assert not any(
        secret.encode() in file.read_bytes() for file in installation.folder.glob("data/plumewatch.sqlite3*")
    )
    installation.command("token", "revoke", secret)
    assert re.search(rf"{secret[:9]}… +north .* revoked", installation.command("token", "list"))


def test_each_installation_makes_its_own_private_key(installation, tmp_path):
    both = Installation(tmp_path, cameras=""), installation
    for one in both:
        one.command("user", "list")
    keys = [one.folder / "data/secret-key" for one in both]
    assert keys[0].read_text() != keys[1].read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (keys[0], keys[0].with_name("plumewatch.sqlite3"))} == {0o600}


def test_users_are_created_changed_and_listed(installation):
    assert installation.login_link("ana", "curator").startswith(f"{installation.url}/login/")
    installation.command("user", "set", "Ana", "--role", "operator", "--disable")
    assert re.search("ana +operator +disabled", installation.command("user", "list"))


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        ("token create", {}, "one of a camera, a role and a user"),
        ("token create --camera south", {}, "no camera named 'south'"),
        ("cameras import missing.csv", {}, "missing.csv: No such file"),
        ("worker", {}, "Set DATABASE_URL and REDIS_URL"),
        ("up --port 0", {"PLUMEWATCH_MODEL": "typo"}, "'typo' is neither"),
        ("up --port 0", {"PLUMEWATCH_URL": "smoke.example.org"}, "PLUMEWATCH_URL is not"),
    ],
)
def test_a_mistake_gets_its_cause(installation, arguments, env, cause):
    done = run(*arguments.split(), env=installation.env | env)
    assert (done.returncode, done.stdout, cause in done.stderr, "Traceback" in done.stderr) == (1, "", True, False)


def test_a_busy_port_is_named(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("up", "--port", taken.getsockname()[1], env=installation.env)
    assert "Address already in use" in done.stderr


def test_a_long_camera_list_has_every_camera_in_line(tmp_path):
    rows = "".join(f"Serra {'é' * (number % 9)}{number},c{number},40,-8\n" for number in range(501))
    lines = Installation(tmp_path, cameras=f"site,camera,lat,lon\n{rows}").command("cameras", "list").splitlines()
    assert (len(lines), {line.index("no picture yet") for line in lines[1:]}) == (502, {lines[0].index("Health")})
