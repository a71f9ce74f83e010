"""An installation that the first release made, opened by the present code."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import PLUMEWATCH

FIRST_RELEASE = "19f8dca"


@pytest.fixture
def released(tmp_path):
    archive, checkout = tmp_path / "released.tar", Path(__file__).parents[2]
    if subprocess.run(["git", "archive", "-o", archive, FIRST_RELEASE, "plumewatch"], cwd=checkout).returncode:
        pytest.skip("This checkout lacks the first release's commit.")
    shutil.unpack_archive(archive, tmp_path / "released")
    return {"PYTHONPATH": str(tmp_path / "released"), "PYTHONSAFEPATH": "1"}


def test_its_verdicts_stand_and_a_burning_plume_stays_one_alarm(released, install):
    site = install(env=released)
    site.send(range(-4, 7), camera=site.add_camera("south"))
    site.send(range(-4, 7))
    site.settle()
    burning, mistaken = sorted(site.listed("alarms"), key=lambda one: one["camera"])
    assert "is_look_alike" not in burning
    site.operator.post("verdicts/", json={"alarm": mistaken["id"], "decision": "rejected"}).raise_for_status()
    before = site.listed("alarms")
    site.close()

    del site.env["PYTHONPATH"]
    site.launch("web", [*PLUMEWATCH, "up", "--port", str(site.port)])
    site.wait_until_up()
    assert site.listed("alarms") == [one | {"is_look_alike": False} for one in before]
    site.send(range(7, 10))
    site.settle()
    [followed] = site.listed("alarms", state="open")
    assert followed["id"] == burning["id"]
    assert followed["last_seen_at"] > burning["last_seen_at"]
