"""`plumewatch scan`: recorded footage in, alarms out, with no database."""

import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.archives import EVERY_S, Archive, Every, Interval, Pattern, Restart
from plumewatch.cli.options import Model, Position, RuntimeName, Zone
from plumewatch.core.errors import InputError, legible

SCANS = Path("plumewatch-scans")


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, videos, or a recorder's folders.")],
    model: Model = "default",
    jsonl: Annotated[Path | None, typer.Option(help="Where to write a line per frame; - for standard output.")] = None,
    out: Annotated[Path | None, typer.Option(help=f"The folder for results; else a new one in {SCANS}/.")] = None,
    timezone: Zone = "",
    position: Position = "",
    pattern: Pattern = "",
    every: Every = EVERY_S,
    interval: Interval = None,
    restart: Restart = False,
    runtime: RuntimeName = "auto",
) -> None:
    """Look for smoke in recorded footage. If it is stopped, the same command goes on from there."""
    from plumewatch.cli.scan_results import ScanResults, digest
    from plumewatch.vision.inference.detector import Detector
    from plumewatch.vision.inference.runtimes import Runtime

    archive = Archive(paths, position, timezone, interval, every, pattern)
    sources = archive.sources()
    detector = Detector(model, Runtime(runtime))
    out = out or _unused(SCANS / time.strftime("%Y%m%d-%H%M%S"))
    jsonl = jsonl or out / "frames.jsonl"
    piped = jsonl == Path("-")
    if any(jsonl.resolve() == path.resolve() for path in paths):
        raise InputError(f"--jsonl would overwrite {jsonl}, which is to be scanned.")
    jsonl.parent.mkdir(parents=True, exist_ok=True)

    started = time.perf_counter()
    with (
        archive.journal(sources, detector, "scan", restart=restart) as journal,
        nullcontext(sys.stdout) if piped else jsonl.open("w", encoding="utf-8") as lines,
    ):
        results, is_resumed = ScanResults(lines, out), journal and journal.is_begun
        archive.search(sources, detector, journal, digest, results.add)
    if not (frames := sum(view.frames for view in results.views.values())):
        raise InputError("No frame could be read.")

    console = output.messages if piped else output.results
    if results.alarms:
        console.print(results.table())
    rate = "" if is_resumed else f", at {frames / (time.perf_counter() - started):.0f} frames/s"
    report = [
        f"{output.counted(len(results.alarms), 'alarm')} in {output.counted(frames, 'frame')} "
        f"of {output.counted(len(sources), 'view')}{rate}.",
        archive.account(results.views.values()),
    ]
    if archive.skipped:
        out.mkdir(parents=True, exist_ok=True)
        (out / "skipped.txt").write_text(legible("\n".join([*archive.skipped, ""])), encoding="utf-8")
        report.append(f"All that was skipped: {out / 'skipped.txt'}")
    report += [f"Alarm pictures: {out}"] * bool(results.alarms) + [f"A line per frame: {jsonl}"] * (not piped)
    console.print("\n".join(report), soft_wrap=True)


def _unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in range(2, sys.maxsize))
    return next(other for other in numbered if not other.exists()) if folder.exists() else folder
