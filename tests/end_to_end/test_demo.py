import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import footage
from tests.support.processes import PLUMEWATCH, Process, run

ROOT = Path(__file__).parents[2]
LINK = r"http://127\.0\.0\.1:\d+/login/\S+/"


@pytest.fixture
def demo(tmp_path, open_page):
    started = []

    def opened(*arguments, command=PLUMEWATCH):
        env = {"PLUMEWATCH_DATA": str(tmp_path / "real"), "DATABASE_URL": "postgres:///must-not-be-used"}
        started.append(Process([*command, "demo", *arguments, "--port", "0"], tmp_path / "log", env, cwd=tmp_path))
        return open_page(started[-1].wait_for(LINK))

    yield opened
    for process in started:
        assert process.stop() == 0, process.output
    assert not (tmp_path / "real").exists()


def test_the_demo_finds_its_fire_from_two_masts(demo):
    page = demo()
    expect(page.get_by_text("Simulated network.")).to_be_visible()
    for mast in ("Heron Ridge", "Cork Hill"):
        expect(page.locator("#summary")).to_contain_text(mast, timeout=120_000)
    expect(page.locator(".alarm-row.open")).to_have_count(1)
    expect(page.locator(".alarm-row.open")).to_contain_text("2 alarms")
    expect(page.locator("#place")).to_contain_text("Crossed bearings")


def test_the_demo_replays_real_fires(demo, shared_data):
    page = demo(shared_data / "figlib/val")
    expect(page.get_by_text("These are recordings")).to_be_visible()
    expect(page.locator(".alarm-row.open", has_text="20160604_FIRE").first).to_be_visible(timeout=240_000)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of an environment that the installs share, so that only the first fetches the dependencies."""
    subprocess.run([sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("venv")], check=True)
    return folder / "bin"


@pytest.mark.skipif(not os.environ.get("CI"), reason="It installs every dependency again, so only CI runs it.")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_scans_and_demos_without_torch(tmp_path, demo, programs, source):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        [target] = tmp_path.glob("*.whl")
        assert target.stat().st_size < 70e6
    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "plumewatch"], check=True)
    pinned = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", *pinned, target], check=True)
    assert not list(programs.parent.glob("lib/*/site-packages/torch"))

    # Nothing else is on the path, Node included.
    command = [shutil.which("env"), f"PATH={programs}", "plumewatch"]
    scanned = run("scan", footage.write_folder(tmp_path / "cam"), cwd=tmp_path, command=command)
    assert "1 alarm in 15 frames" in scanned.stdout, scanned.stderr
    expect(demo(command=command).locator(".alarm-row.open").first).to_be_visible(timeout=120_000)
