"""CPU time and peak memory of what users call beside detection, each on a small and a large input.

    .venv/bin/python -m benchmarks.commands [starting] [cameras] [datasets] [season] [trial] [--footage FOLDER]

A command's figures include its start-up. A request's are the server's, while it answers. Pictures are 1080p JPEGs,
made from the folders of pictures in FOLDER, or else simulated. Needs the `dev` extra.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import httpx

from benchmarks.commands.meter import command, measuring
from benchmarks.footage import FIRST_S, link_views, write_views
from tests.support.installation import Installation
from tests.support.processes import PLUMEWATCH, run

Views = Callable[[], list[list[Path]]]


def starting(folder: Path, views: Views) -> None:
    with closing(Installation(folder, cameras=None)) as site:
        command("--help", site, "--help")
        for name in ("up, the first time", "up, again"):
            server = site.launch("up", [*PLUMEWATCH, "up", "--port", str(site.port)])
            with measuring(name, server.pid):
                site.wait_until_up()
            server.stop()
        command("token create", site, "token", "create", "--role", "viewer")


def cameras(folder: Path, views: Views) -> None:
    rng = random.Random(0)
    for count in (20, 20_000):
        masts = [f"Mast {number},{rng.uniform(37, 42):.5f},{rng.uniform(-9, -7):.5f}" for number in range(count // 4)]
        rows = (f"{masts[one // 4]},c{one},{one % 4 * 90},75,http://127.0.0.1:9/{one}.jpg" for one in range(count))
        with closing(Installation(folder / str(count))) as site:
            (listed := site.folder / "list.csv").write_text("\n".join(["site,lat,lon,camera,azimuth,fov,url", *rows]))
            command(f"cameras import, {count:,}", site, "cameras", "import", listed)
            command("  again, unchanged", site, "cameras", "import", listed)
            for kind in ("csv", "xlsx"):
                command(f"  export as {kind}", site, "cameras", "export", site.folder / f"out.{kind}")
            command("  list", site, "cameras", "list")
            command("  doctor", site, "doctor", may_fail=True)


def datasets(folder: Path, views: Views) -> None:
    for count, length in ((1, 20), (10, 200)):
        with closing(Installation(folder / str(count))) as site:
            for number, files in enumerate(islice(cycle(views()), count)):
                (sequence := site.folder / "source" / str(number)).mkdir(parents=True)
                for index, file in enumerate(islice(cycle(files + files[-2:0:-1]), length)):
                    picture = sequence / f"{FIRST_S + 60 * index}.jpg"
                    picture.write_bytes(file.read_bytes() + f"{number} {index}".encode())
                    picture.with_suffix(".txt").write_text("0 0.5 0.5 0.1 0.1" * (index > length // 2))
            command(f"datasets import, {count * length:,} frames", site, "datasets", "import", site.folder / "source")
            site.command("datasets", "cut")
            export = ["datasets", "export", "latest"]
            command("  export as COCO", site, *export, site.folder / "coco.zip", "--format", "coco")
            if count == 1:
                command("  as multichannel YOLO", site, *export, site.folder / "yolo", "--data-model", "rgb-temporal")
            _back_up_and_restore(site)
            curator = site.start().client("--role", "curator")
            labels = curator.get("labels/1/").json()
            plume = {"keys": [{"at": labels["frames"][length // 2 + 1]["at"], "outline": [0.45, 0.45, 0.55, 0.55]}]}
            with measuring(f"  trace, among {length} frames", site.processes["web"].pid):
                curator.post("labels/1/trace/", json={"plume": plume}).raise_for_status()


def season(folder: Path, views: Views) -> None:
    """Its frames share one file, so this backup's cost is the rows'."""
    for view_count, frames in ((8, 1000), (200, 200_000)):
        with closing(Installation(folder / str(frames))) as site:
            run(
                view_count, frames, env=site.env, command=[sys.executable, "-m", "benchmarks.season"]
            ).check_returncode()
            print(f"{100 * view_count:,} alarms and {frames:,} frames")
            reader: httpx.Client = site.start().operator
            for path in ("alarms/csv", "alarms/geojson", "incidents/csv", "incidents/geojson"):
                with measuring(f"  {path}", site.processes["web"].pid):
                    reader.get(f"{path}/", timeout=600).raise_for_status()
            site.processes["web"].stop()
            _back_up_and_restore(site)


def trial(folder: Path, views: Views) -> None:
    with closing(Installation(folder, cameras=None)) as site:
        for count, length in ((1, 40), (6, 80)):
            footage = link_views(folder / str(count), views(), count, length)
            log = folder / "fires.csv"
            log.write_text("camera,started\n" + "".join(f"{one},2026-07-14 04:00\n" for one in range(count)))
            evaluate = ["evaluate", footage, "--fires", log, "--restart"]
            command(f"evaluate --fires, {count * length:,} frames", site, *evaluate)
            command("  with --html", site, *evaluate, "--html", folder / "report.html")


def _back_up_and_restore(site: Installation) -> None:
    command("  backup", site, "backup", site.folder / "backup")
    with closing(Installation(site.folder / "restored", cameras=None)) as new:
        command("  restore", new, "restore", site.folder / "backup")


def main() -> None:
    parts = {part.__name__: part for part in (starting, cameras, datasets, season, trial)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", type=lambda name: parts.get(name) or parser.error(f"No part is {name}."))
    parser.add_argument("--footage", type=Path, action="append", default=[], metavar="FOLDER")
    asked = parser.parse_args()
    print(f"{'':<36}{'CPU, s':>8}{'Wall, s':>9}{'Peak, MB':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        views = cache(lambda: write_views(Path(scratch) / "views", asked.footage))
        for part in asked.parts or parts.values():
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                part(Path(folder), views)


if __name__ == "__main__":
    main()
