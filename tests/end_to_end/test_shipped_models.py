"""The papers' two models, promoted by name on a Celery worker."""

import cv2
import numpy as np

from tests.support import footage
from tests.support.processes import eventually

FIRE = "figlib/val/20170625_BBM_bm-n-mobo"


def test_each_raises_an_alarm_from_real_frames(shared_data, cluster):
    admin = cluster.client("--role", "admin")
    files = sorted((shared_data / FIRE).glob("*.jpg"))
    clear = [one for one in files if "_-" in one.name]
    around_onset = files[len(clear) - 10 : len(clear) + 10]
    for name in ("multichannel-yolo", "mosaic-efficientnet"):
        camera = cluster.add_camera(name)
        cluster.command("models", "promote", name, "--camera", name, "--insist")
        for minute, file in enumerate(around_onset, -10):
            sent = {"files": {"image": file.read_bytes()}, "data": {"captured_at": footage.at(minute).isoformat()}}
            camera.post("frames/", **sent).raise_for_status()
        cluster.settle()
        [alarm] = eventually(lambda name=name: cluster.listed("alarms", camera=name))
        assert (alarm["model"], alarm["state"]) == (name, "open")
    heat = next(one["heat"] for one in cluster.listed("frames", view=alarm["view"]) if one["smoke"])
    grid = cv2.imdecode(np.frombuffer(admin.get(cluster.url + heat).content, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert (grid.shape, grid.max() > 128) == ((7, 7), True)
