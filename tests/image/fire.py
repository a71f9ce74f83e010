"""Runs inside the image, with only what that has: a fire from upload to alarm, fine-tuning on it, and a backup."""

import os
import re
import subprocess
import time
from pathlib import Path

import httpx

from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.simulator.network import simulated_network

NOON_S = 1_784_030_400


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def eventually(check):
    deadline = time.monotonic() + 900
    while not (result := check()):
        assert server.poll() is None, log.read_text()
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.5)
    return result


def client(*holder):
    headers = {"Authorization": f"Bearer {run('plumewatch', 'token', 'create', *holder)}"}
    return httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=120)


assert (run("whoami"), Path.cwd()) == ("plumewatch", Path(os.environ["PLUMEWATCH_DATA"]))
run("python", "-m", "plumewatch.platform.compose_secrets", "/secrets")
run("chattr", "-R", "+S", "/secrets")
Path("cameras.csv").write_text("site,camera,latitude,longitude,azimuth,fov\nRidge,north,40,-8,0,60\n")
run("plumewatch", "cameras", "import", "cameras.csv")
with (log := Path("log")).open("w") as output:
    server = subprocess.Popen(["plumewatch", "up", "--port", "0"], stdout=output, stderr=output)
try:
    url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()))[0]
    camera, admin = client("--camera", "north"), client("--role", "admin")
    view = [one for one in simulated_network((640, 360)) if one.sees_fire][-1]
    for minute in range(-4, 7):
        picture, fields = encode_jpeg(view.picture(minute)), {"captured_at": NOON_S + 60 * minute}
        camera.post("frames/", files={"image": ("frame.jpg", picture)}, data=fields).raise_for_status()
    [alarm] = eventually(lambda: admin.get("alarms/").json()["results"])
    for path in (alarm["image"], "/readyz", "/static/css/base.css"):
        admin.get(url + path).raise_for_status()

    eventually(lambda: not admin.get("frames/?status=pending").json()["results"])
    admin.post("verdicts/", json={"alarm": alarm["id"], "decision": "confirmed"}).raise_for_status()
    admin.post("datasets/").raise_for_status()
    job = f"jobs/{admin.post('models/tune/', json={'steps': 1}).raise_for_status().json()['id']}/"
    eventually(lambda: admin.get(job).json()["finished_at"])
    assert admin.get(job).json()["status"] == "done", admin.get(job).text
    print(run("plumewatch", "backup", "backup"))
finally:
    server.terminate()
    server.wait()
    print(log.read_text())
assert server.returncode == 0
print(f"The image works: the fire rang with a score of {alarm['score']:.2f}.")
