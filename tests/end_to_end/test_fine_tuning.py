import os
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.processes import needs_extra


@needs_extra("torch")
@pytest.mark.skipif(sys.platform != "linux", reason="It finds the job's process by its command line.")
def test_one_button_fine_tunes_through_a_crash_and_the_result_goes_live_and_back(cluster, open_page):
    cluster.send(range(-4, 7))
    cluster.settle()
    admin = cluster.client("--role", "admin")
    admin.post("verdicts/", json={"alarm": 1, "decision": "confirmed"}).raise_for_status()
    page = open_page(cluster.login_link("ana", "admin"))
    page.goto(f"{cluster.url}/models/")
    page.get_by_role("button", name="Fine-tune on new verdicts").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    job = admin.post("models/tune/", json={"steps": 30}).raise_for_status().json()
    expect(page.locator("#jobs li").first.locator(".curves svg").first).to_be_attached(timeout=180_000)
    worker = str(cluster.processes["worker"].pid)
    [pid] = subprocess.check_output(["pgrep", "-P", worker, "-f", f"job_process {job['id']} "]).split()
    os.kill(int(pid), signal.SIGKILL)
    cluster.send(range(7, 10))
    cluster.settle()
    page.get_by_role("link", name="Open").click(timeout=240_000)
    assert sum(one["name"].startswith("default") for one in cluster.listed("models")) == 2

    expect(page.get_by_text("Not compared", exact=True)).to_be_visible()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#toast")).to_contain_text("Not compared")
    page.get_by_label("I insist").check()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#live p")).to_contain_text("default tuned")
    cluster.send(range(-4, 9), camera=cluster.add_camera("south"))
    cluster.settle()
    assert {frame["status"] for frame in cluster.listed("frames")} == {"judged"}
    assert cluster.listed("alarms")[0]["model"].startswith("default tuned")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#live p b")).to_have_text("default")
