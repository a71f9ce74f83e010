"""Detection on an NVIDIA card against stock Ultralytics with YOLO11s at 1024, on 1080p JPEGs, in one run.

    .venv/bin/python -m benchmarks.gpu_speed MODEL [FOLDER...]

Needs the `train` extra and onnxruntime-gpu. YOLO11s has random weights, and runs in fp16, singly and in batches of 16.
Plumewatch runs as its workers do, with a thread for each view and batches across a worker's views, in four layouts.
Both read and decode every file, and neither is timed while it starts.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

from benchmarks.footage import link_views, write_views
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import Runtime, usable_cores
from plumewatch.vision.pipeline import ViewState, step

FRAMES, READY_IN_S, TIMED_S, WANTED_RATIO = 160, 11, 4, 6


def ultralytics_rates(folder: Path) -> dict[int, float]:
    import plumewatch.training  # noqa: F401  (It keeps Ultralytics offline.)

    # isort: split
    from ultralytics import YOLO

    model, rates = YOLO("yolo11s.yaml"), {}
    for batch in (1, 16):
        results = model.predict(folder, imgsz=1024, half=True, batch=batch, stream=True, verbose=False)
        times = [time.perf_counter() for _ in results]
        rates[batch] = (len(times) - 32) / (times[-1] - times[31])
    return rates


def worker_frames(model: str, runtime: Runtime, views: list[Path], start: float) -> int:
    """How many frames it finished in the timed seconds from `start`. It works from the moment that it can."""
    detector = Detector(model, runtime)

    def watch(view: Path) -> int:
        finished = 0
        while True:
            state = ViewState()
            for file in sorted(view.iterdir()):
                frame = Frame(Picture.from_file(file), datetime.fromtimestamp(int(file.stem), UTC))
                state, _ = step(detector, state, frame)
                if (now := time.time()) > start + TIMED_S:
                    return finished
                finished += now >= start

    with ThreadPoolExecutor(len(views)) as threads:
        return sum(threads.map(watch, views))


def plumewatch_rate(model: str, runtime: Runtime, views: list[Path], workers: int) -> float:
    start = time.time() + READY_IN_S
    with ProcessPoolExecutor(workers, get_context("spawn")) as processes:
        shares = [processes.submit(worker_frames, model, runtime, views[one::workers], start) for one in range(workers)]
        return sum(share.result() for share in shares) / TIMED_S


def main() -> None:
    cores, (model, *folders) = usable_cores(), sys.argv[1:]
    layouts, rates = [(1, 8), (max(cores // 4, 1), 8), (max(cores // 2, 1), 2), (cores, 1)], []
    with tempfile.TemporaryDirectory() as scratch:
        footage = write_views(Path(scratch) / "footage", [Path(folder) for folder in folders])
        views = sorted(link_views(Path(scratch) / "views", footage, max(2 * cores, 8), FRAMES).iterdir())
        for workers, threads in layouts:
            rates.append(plumewatch_rate(model, Runtime.CUDA, views[: workers * threads], workers))
            print(f"Plumewatch, {workers} workers of {threads} threads: {rates[-1]:.0f} frames/s")
        stock = ultralytics_rates(views[0])
    for batch, rate in stock.items():
        print(f"Ultralytics, batches of {batch}: {rate:.0f} frames/s. Plumewatch is {max(rates) / rate:.1f}x that.")
    sys.exit(max(rates) < WANTED_RATIO * max(stock.values()))


if __name__ == "__main__":
    main()
