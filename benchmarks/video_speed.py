"""How much CPU an hour of 1080p H.264 takes, against searching every frame, and whether the same fire is found.

    python benchmarks/video_speed.py [--fires FOLDER...] [--released CHECKOUT]

`--released` is a checkout of an earlier commit, whose search of every frame is timed instead. Each of `--fires` is
a folder of pictures named by Unix time. It is made into three-minute clips, and scanned as pictures and as clips.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.simulator.network import simulated_network

RATE, KEYS_EVERY_S, BIT_RATE, NOON = 25, 2, 4_000_000, datetime(2026, 7, 14, 12, tzinfo=UTC)
CLIP_S = 180


def encode(file: Path, pictures: Iterable[Pixels], size: tuple[int, int], rate: Fraction, **options: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(file, "w") as video:
        stream = video.add_stream("libx264", rate, options={"preset": "veryfast", "sc_threshold": "0"} | options)
        stream.width, stream.height = size
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        video.mux(stream.encode())


def repeat(piece: Path, file: Path, seconds: int) -> Path:
    """Encoding a long clip would take longer than the benchmark, so one group of pictures is repeated."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(file, "w") as video:
        stream = None
        for start_s in range(0, seconds, KEYS_EVERY_S):
            with av.open(piece) as source:
                stream = stream or video.add_stream_from_template(source.streams.video[0])
                for packet in (one for one in source.demux() if one.size):
                    shift = round(start_s / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    video.mux(packet)
    return file


def scan(path: Path, *options: str, checkout: Path | None = None) -> tuple[float, list[dict]]:
    """CPU seconds, and the lines."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "plumewatch", "scan", path, "--jsonl", "-", "--out", out, *options]
        env = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
        printed = subprocess.run(command, capture_output=True, check=True, env=env, cwd=checkout).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return used_s, [json.loads(line) for line in printed.splitlines()]


def time_an_hour(folder: Path, released: Path | None) -> None:
    """The baseline is the difference between two short scans, which leaves out its start-up."""
    still, noise = simulated_network((1920, 1080))[0].picture(-30), np.random.default_rng(0)
    pictures = (cv2.add(still, noise.integers(0, 6, still.shape, np.uint8)) for _ in range(RATE * KEYS_EVERY_S))
    encode(piece := folder / "piece.mp4", pictures, (1920, 1080), Fraction(RATE), g="50", b=str(BIT_RATE))
    every_frame = ["--interval", str(1 / RATE)]
    short_s, long_s = (
        scan(repeat(piece, folder / f"{seconds}.mp4", seconds), *every_frame, checkout=released)[0]
        for seconds in (2, 30)
    )
    print(f"Every frame: {(baseline_s := (long_s - short_s) * 3600 / 28):.0f} CPU s an hour")
    for length_s in (CLIP_S, 10):
        clip, hour = repeat(piece, folder / f"{length_s}.mp4", length_s), folder / f"hour-{length_s}"
        hour.mkdir()
        for start_s in range(0, 3600, length_s):
            (hour / f"{NOON + timedelta(seconds=start_s):%Y%m%d%H%M%S}.mp4").hardlink_to(clip)
        used_s = scan(hour)[0]
        print(
            f"Clips of {length_s} s: {used_s:.1f} CPU s an hour with start-up, {baseline_s / used_s:.0f} times as fast"
        )


def alarms(lines: list[dict]) -> str:
    opened = dict[int, str]()
    for line in lines:
        for found in filter(lambda found: found["alarm"], line["detections"]):
            opened.setdefault(found["alarm"], f"{line['time'][11:19]} at x={found['box'][0]:.2f}")
    return " and ".join(opened.values()) or "none"


def compare(fire: Path, folder: Path) -> None:
    """Each picture is held until the next, in clips of a frame every 5 s with every other one a key frame."""
    files = {int(file.name[:10]): file for file in sorted(fire.glob("*.jpg"))}
    size = cv2.imread(next(iter(files.values()))).shape[1::-1]
    for start_s in range(min(files), max(files), CLIP_S):
        shown = (files[max(at for at in files if at <= now)] for now in range(start_s, start_s + CLIP_S, 5))
        name = f"Ridge_00_{datetime.fromtimestamp(start_s, UTC):%Y%m%d%H%M%S}.mp4"
        encode(
            folder / fire.name / name, map(cv2.imread, shown), size, Fraction(1, 5), g="2", crf="18", preset="ultrafast"
        )
    print(f"{fire.name}: pictures {alarms(scan(fire)[1])}; clips {alarms(scan(folder / fire.name)[1])}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fires", type=Path, nargs="*", default=[])
    parser.add_argument("--released", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for fire in arguments.fires:
            compare(fire.resolve(), Path(scratch))
        if not arguments.fires:
            time_an_hour(Path(scratch), arguments.released and arguments.released.resolve())
