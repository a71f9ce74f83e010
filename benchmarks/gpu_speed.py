"""Detection on an NVIDIA card against stock Ultralytics with YOLO11s at 1024, on 1080p JPEGs, in one run.

    .venv/bin/python -m benchmarks.gpu_speed MODEL [FOLDER...]

Needs the `train` extra and onnxruntime-gpu. YOLO11s has random weights, and runs in fp16 at its better batch size.
Plumewatch runs as its workers do: a process for every four cores, a thread for each view, batched across views.
Both read and decode every file, and neither is timed while it starts.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

import cv2

from benchmarks.footage import link_views, write_views
from plumewatch.vision.detector import Detector
from plumewatch.vision.frames import Frame
from plumewatch.vision.pictures import Picture
from plumewatch.vision.pipeline import ViewState, step
from plumewatch.vision.runtimes import Runtime, usable_cores

CORES_PER_WORKER, VIEWS_PER_WORKER, FRAMES = 4, 8, 160
READY_IN_S, TIMED_S, WANTED_RATIO = 9, 4, 6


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
    cv2.setNumThreads(1)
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
    workers, (model, *folders) = max(usable_cores() // CORES_PER_WORKER, 1), sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        footage = write_views(Path(scratch) / "footage", [Path(folder) for folder in folders])
        views = sorted(link_views(Path(scratch) / "views", footage, workers * VIEWS_PER_WORKER, FRAMES).iterdir())
        alone = plumewatch_rate(model, Runtime.CUDA, views[:VIEWS_PER_WORKER], 1)
        together = plumewatch_rate(model, Runtime.CUDA, views, workers)
        print(f"Plumewatch, frames/s: one worker {alone:.0f}; {workers} workers {together:.0f}")
        stock = ultralytics_rates(views[0])
    print("Ultralytics, frames/s:", "; ".join(f"batch {batch} {rate:.0f}" for batch, rate in stock.items()))
    best = max(stock.values())
    print(f"{together / best:.1f}x, or {alone / best:.1f}x with one worker; wanted {WANTED_RATIO}x.")
    sys.exit(together / best < WANTED_RATIO)


if __name__ == "__main__":
    main()
