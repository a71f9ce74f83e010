"""`plumewatch scan` and the whole platform on 1080p JPEGs, against bare networks and bare decoding, in one run.

    .venv/bin/python -m benchmarks.speed [FOLDER...]

Needs the `train` extra, to build the networks. They are timed untrained, and no accuracy is measured here.
Each FOLDER of pictures is brought to 1920x1080; with none, simulated views are used. Scans are timed as whole
commands, start-up included. The platform is `plumewatch up`, timed from the first upload to the last stored result.
With ROUNDS set, all is measured that many times, and medians are given.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.footage import link_views, write_views
from benchmarks.rivals import bare_rate, export_yolo, quantise_yolo
from benchmarks.throughput import FRAMES, MANY_VIEWS, Speed, platform_speed
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import DEFAULT_MODEL, shipped_models
from plumewatch.vision.inference.runtimes import usable_cores

ROUNDS = int(os.environ.get("ROUNDS", 1))
PYRONEAR, PYRONEAR_INT8, MULTICHANNEL_YOLO = "YOLO11s at 1024", "YOLO11s at 1024, int8", "YOLOv8m at 1080p, 5 channels"
WANTED_RATIOS, WANTED_OF_PLATFORM, MOST_MB_PER_VIEW = {PYRONEAR: 10, MULTICHANNEL_YOLO: 40}, 6, 10


def decoding_rate(folder: Path) -> float:
    """Reading and decoding alone, at the size that the detector asks for, on every core."""
    detector, files = Detector(), sorted(folder.rglob("*.jpg"))[: FRAMES // 2]
    with ThreadPoolExecutor(usable_cores()) as threads:
        started = time.perf_counter()
        done = sum(threads.map(lambda file: bool(detector.image_of(Picture.from_file(file)).size), files))
        return done / (time.perf_counter() - started)


def scan_speed(folder: Path, model: str = DEFAULT_MODEL) -> Speed:
    """Of the whole command, with its peak memory."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "plumewatch", "scan", folder.name, "--model", model, "--jsonl", "lines.jsonl"]
    process = subprocess.Popen(command, cwd=folder.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("The scan failed.")
    frames = len((folder.parent / "lines.jsonl").read_text().splitlines())
    return Speed(frames / seconds, usage.ru_maxrss * 1024 / 1e6, 1000 * (usage.ru_utime + usage.ru_stime) / frames)


def main() -> None:
    # All else runs in processes of its own, so that its threads and memory never count against the scan.
    apart = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    rates, speeds = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, apart:
        root = Path(scratch)
        views = apart.submit(write_views, root / "footage", [Path(one) for one in sys.argv[1:]]).result()
        loads = {count: link_views(root / str(count), views, count, FRAMES // count) for count in (1, MANY_VIEWS)}
        rivals = {
            name: root / f"{index}.onnx" for index, name in enumerate([PYRONEAR, PYRONEAR_INT8, MULTICHANNEL_YOLO])
        }
        apart.submit(export_yolo, rivals[PYRONEAR], "yolo11s", (3, 1024, 1024)).result()
        apart.submit(quantise_yolo, rivals[PYRONEAR], rivals[PYRONEAR_INT8], (3, 1024, 1024)).result()
        apart.submit(export_yolo, rivals[MULTICHANNEL_YOLO], "yolov8m", (5, 1088, 1920)).result()
        for _ in range(ROUNDS):
            for name, path in rivals.items():
                rates[name].append(apart.submit(bare_rate, path).result())
            rates["Decoding alone"].append(apart.submit(decoding_rate, loads[MANY_VIEWS]).result())
            for count, folder in loads.items():
                for kind, measure in [("scan", scan_speed), ("platform", platform_speed)]:
                    speeds[name := f"{kind}, {count} views"].append(speed := measure(folder))
                    rates[name].append(speed.rate)
            for model in sorted({*shipped_models()} - {DEFAULT_MODEL}):
                speeds[name := f"scan, {model}"].append(speed := scan_speed(loads[1], model))
                rates[name].append(speed.rate)
    sys.exit(not report({name: statistics.median(one) for name, one in rates.items()}, speeds))


def report(rates: dict[str, float], speeds: dict[str, list[Speed]]) -> bool:
    megabytes = {name: max(one.megabytes for one in rounds) for name, rounds in speeds.items()}
    print("The YOLOs are untrained, and Pyronear's accuracy is not measured here.")
    for name, rate in rates.items():
        cpu_ms = [one.cpu_ms for one in speeds.get(name, ())]
        size = f"{megabytes[name]:6.0f} MB {statistics.median(cpu_ms):5.1f} ms of CPU a frame" if cpu_ms else ""
        ratios = f"{rate / rates[PYRONEAR]:5.1f}x YOLO11s {rate / rates[MULTICHANNEL_YOLO]:5.0f}x YOLOv8m"
        print(f"{name:30}{rate:7.1f} frames/s {ratios}{size}")
    scans, platforms = ([rates[f"{kind}, {count} views"] for count in (1, MANY_VIEWS)] for kind in ("scan", "platform"))
    shares = [platform / scan for platform, scan in zip(platforms, scans, strict=True)]
    per_view = (megabytes[f"platform, {MANY_VIEWS} views"] - megabytes["platform, 1 views"]) / (MANY_VIEWS - 1)
    print(f"The platform keeps {shares[0]:.0%} and {shares[1]:.0%} of scan's rate, in {per_view:.1f} MB for each view.")
    is_fast = all(min(scans) >= ratio * rates[name] for name, ratio in WANTED_RATIOS.items())
    return is_fast and min(platforms) >= WANTED_OF_PLATFORM * rates[PYRONEAR] and per_view < MOST_MB_PER_VIEW


if __name__ == "__main__":
    main()
