"""`plumewatch scan` on 1080p JPEGs against Pyronear's bare network, YOLO11s at 1024x1024, in one run.

    .venv/bin/python -m benchmarks.scan_speed [FOLDER...]

Needs the `train` extra, to build YOLO11s. Its weights are random, which costs the same time.
Each FOLDER of pictures is brought to 1920x1080; with none, simulated views are used.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from plumewatch.vision.runtimes import openvino_core
from plumewatch.vision.simulator.network import simulated_network

SIZE = (1920, 1080)
ROUNDS, YOLO_FRAMES = 3, 40
WANTED_RATIO, MOST_MB = 2, 1000


def pictures(folders: list[Path]) -> Iterator[tuple[str, Image.Image]]:
    for folder in folders:
        for file in sorted(folder.rglob("*.jpg")):
            yield f"{file.parent.name}/{file.name}", ImageOps.fit(Image.open(file).convert("RGB"), SIZE)
    for index, view in enumerate([] if folders else simulated_network(SIZE)):
        for minute in range(-40, 40):
            yield f"{index}/{1_784_000_000 + 60 * minute}.jpg", Image.fromarray(view.picture(minute)[..., ::-1])


def write_footage(folder: Path, sources: list[Path]) -> None:
    for name, picture in pictures(sources):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name, quality=90)


def export_yolo(path: Path) -> None:
    import plumewatch.training  # noqa: F401  (It keeps Ultralytics offline.)

    # isort: split
    import torch
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo11s.yaml", nc=1, verbose=False).fuse(verbose=False).eval()
    model.model[-1].export = True
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (torch.zeros(1, 3, 1024, 1024),), path, opset_version=17, dynamo=False)


def yolo_rate(path: Path) -> float:
    """At the better of OpenVINO's two modes, in the precision that it picks for this processor."""
    core, image, rates = openvino_core(), np.random.default_rng(0).random((1, 3, 1024, 1024), np.float32), []
    from openvino import AsyncInferQueue

    for mode in ("LATENCY", "THROUGHPUT"):
        requests = AsyncInferQueue(core.compile_model(path, "CPU", {"PERFORMANCE_HINT": mode}))
        for frames in (4, YOLO_FRAMES):
            started = time.perf_counter()
            for _ in range(frames):
                requests.start_async([image], share_inputs=True)
            requests.wait_all()
        rates.append(YOLO_FRAMES / (time.perf_counter() - started))
    return max(rates)


def scan_rate(folder: Path) -> tuple[float, float]:
    """Frames per second of the whole command, start-up included, and its peak memory in MB."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "plumewatch", "scan", "footage", "--jsonl", "lines.jsonl"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("The scan failed.")
    return len((folder / "lines.jsonl").read_text().splitlines()) / seconds, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    # All else runs in processes of its own, so that its threads and memory never count against the scan.
    apart = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, apart:
        folder = Path(scratch)
        apart.submit(write_footage, folder / "footage", [Path(argument) for argument in sys.argv[1:]]).result()
        apart.submit(export_yolo, folder / "yolo.onnx").result()
        rounds = [(apart.submit(yolo_rate, folder / "yolo.onnx").result(), *scan_rate(folder)) for _ in range(ROUNDS)]
    for yolo, scan, megabytes in rounds:
        print(f"YOLO11s {yolo:5.1f} frames/s   scan {scan:5.1f} frames/s, {megabytes:.0f} MB   {scan / yolo:.2f}x")
    ratio, peak = statistics.median(scan / yolo for yolo, scan, _ in rounds), max(one[2] for one in rounds)
    print(f"Median {ratio:.2f}x, peak {peak:.0f} MB; wanted {WANTED_RATIO}x in under {MOST_MB} MB.")
    sys.exit(ratio < WANTED_RATIO or peak >= MOST_MB)


if __name__ == "__main__":
    main()
