"""`plumewatch scan`: recorded footage in, alarms out, with no database."""

import sys
import time
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import Model, Position, RuntimeName, Zone
from plumewatch.core.errors import InputError

SCANS = Path("plumewatch-scans")


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders of pictures, and videos.")],
    model: Model = "default",
    jsonl: Annotated[Path | None, typer.Option(help="Where to write a line per frame; - for standard output.")] = None,
    out: Annotated[Path | None, typer.Option(help=f"The folder for results; else a new one in {SCANS}/.")] = None,
    timezone: Zone = "",
    position: Position = "",
    interval: Annotated[
        float | None,
        typer.Option(min=0.001, max=1800, help="Seconds between the frames of a time-lapse or untimed folder."),
    ] = None,
    runtime: RuntimeName = "auto",
) -> None:
    """Look for smoke in recorded footage. Each folder or video is one view."""
    from plumewatch.cli.positions import Positions
    from plumewatch.cli.scan_results import ScanResults, digest
    from plumewatch.vision.inference.detector import Detector
    from plumewatch.vision.inference.runtimes import Runtime
    from plumewatch.vision.recordings.sources import Reading, find_sources
    from plumewatch.vision.scan import keep_freed_memory, scan_sources

    keep_freed_memory()
    positions = Positions.of(position, timezone)
    sources = find_sources(paths, Reading(output.warn, interval_s=interval, locate=positions.locate))
    detector = Detector(model, Runtime(runtime))
    out = out or _unused(SCANS / time.strftime("%Y%m%d-%H%M%S"))
    jsonl = jsonl or out / "frames.jsonl"
    piped = jsonl == Path("-")
    if any(jsonl.resolve() == path.resolve() for path in paths):
        raise InputError(f"--jsonl would overwrite {jsonl}, which is to be scanned.")
    jsonl.parent.mkdir(parents=True, exist_ok=True)

    started = time.perf_counter()
    with nullcontext(sys.stdout) if piped else jsonl.open("w", encoding="utf-8") as lines, output.progress() as bar:
        results, task = ScanResults(lines, out), bar.add_task("", total=sum(source.length for source in sources))
        with closing(scan_sources(detector, sources, output.warn, digest)) as frames:
            for frame in frames:
                results.add(frame)
                bar.update(task, description=frame.source, advance=1)
    if not results.frames:
        raise InputError("No frame could be read.")

    console = output.messages if piped else output.results
    if results.alarms:
        console.print(results.table())
    rate = results.frames / (time.perf_counter() - started)
    summary = (
        f"{output.counted(len(results.alarms), 'alarm')} in {output.counted(results.frames, 'frame')} "
        f"of {output.counted(len(sources), 'view')}, at {rate:.0f} frames/s."
    )
    if results.night_frames:
        summary += f" {output.counted(results.night_frames, 'frame')} of night went unsearched."
    written = [f"Alarm pictures: {out}"] * bool(results.alarms) + [f"A line per frame: {jsonl}"] * (not piped)
    console.print("\n".join([summary, *written]), soft_wrap=True)


def _unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in range(2, sys.maxsize))
    return next(other for other in numbered if not other.exists()) if folder.exists() else folder
