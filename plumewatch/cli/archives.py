"""What the commands that search recorded footage share: their options, and a scan that can be stopped."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from plumewatch.cli import output

if TYPE_CHECKING:
    from plumewatch.vision.imaging.frames import Frame
    from plumewatch.vision.inference.detector import Detector
    from plumewatch.vision.journal import Journal
    from plumewatch.vision.pipeline import Decision
    from plumewatch.vision.recordings.coverage import Coverage
    from plumewatch.vision.recordings.sources import Source

EVERY_S = 20.0
"""The decision rule weighs a plume no more often than this."""
MOST_NOTICES = 20
Item = TypeVar("Item")

Interval = Annotated[
    float | None,
    typer.Option(min=0.001, max=1800, help="Seconds between the frames of a time-lapse or untimed folder."),
]
Every = Annotated[
    float, typer.Option(min=0, max=600, metavar="SECONDS", help="Search one frame of a video this often; 0 for all.")
]
Pattern = Annotated[str, typer.Option(help="How the files are named, such as '{camera}/%d%m%y/%H%M%S'.")]
Restart = Annotated[bool, typer.Option("--restart", help="Start again, rather than where the same command stopped.")]


@dataclass
class Archive:
    """Recorded footage, and how to read it."""

    paths: Sequence[Path]
    position: str = ""
    zone: str = ""
    interval_s: float | None = None
    every_s: float = EVERY_S
    pattern: str = ""
    skipped: dict[str, None] = field(default_factory=dict, repr=False)
    """A sentence for each part that was left out, in order."""
    notes: list[str] = field(default_factory=list, repr=False)
    """What had to be guessed."""

    def sources(self) -> list["Source"]:
        from plumewatch.cli.positions import Positions
        from plumewatch.vision.recordings.sources import Reading, find_sources

        locate = Positions.of(self.position, self.zone).locate
        return find_sources(
            self.paths,
            Reading(
                self.note,
                interval_s=self.interval_s,
                on_skip=self.skip,
                locate=locate,
                every_s=self.every_s,
                pattern=self.pattern,
            ),
        )

    def skip(self, notice: str) -> None:
        if notice not in self.skipped and len(self.skipped) < MOST_NOTICES:
            output.warn(notice)
        self.skipped[notice] = None

    def note(self, notice: str) -> None:
        self.notes.append(notice)
        if len(self.notes) <= MOST_NOTICES:
            output.warn(notice)

    @contextmanager
    def journal(
        self, sources: Sequence["Source"], detector: "Detector", purpose: object, *, restart: bool
    ) -> Iterator["Journal | None"]:
        """It is cleared once the work is done. None if it cannot be kept, as when the same scan is running."""
        from importlib.metadata import version

        from filelock import FileLock
        from platformdirs import user_cache_path

        from plumewatch.vision.journal import Journal

        reading = [path.resolve() for path in self.paths], self.interval_s, self.every_s, self.pattern
        settings = ascii((version("plumewatch"), purpose, detector.manifest, detector.runtime, reading))
        folder = user_cache_path("plumewatch") / "scans"
        lock = folder / f"{hashlib.sha256(settings.encode()).hexdigest()[:32]}.lock"
        with ExitStack() as stack:
            try:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                stack.enter_context(FileLock(lock, blocking=False))
                journal = Journal(folder, settings, sources, self.skipped)
            except OSError:
                output.warn(f"Progress cannot be saved in {folder}, so this cannot be resumed if it is stopped.")
                journal = None
            if journal and restart:
                journal.clear()
            if journal and journal.is_begun:
                output.tell("Going on from where this was stopped. --restart starts again.")
            try:
                yield journal
            except KeyboardInterrupt:
                output.tell("Stopped. Run the same command again to go on from here." if journal else "Stopped.")
                raise typer.Exit(130) from None
            if journal:
                journal.clear()

    def search(
        self,
        sources: Sequence["Source"],
        detector: "Detector",
        journal: "Journal | None",
        digest: Callable[["Source", "Frame", "Decision"], Item],
        take: Callable[[Item], str],
    ) -> None:
        """`take` is given each frame's digest in order, and names its view."""
        from plumewatch.core.allocator import keep_freed_memory
        from plumewatch.vision.scan import scan_sources

        keep_freed_memory()
        with output.progress() as bar, closing(scan_sources(detector, sources, self.skip, digest, journal)) as digests:
            task = bar.add_task("", total=sum(source.length for source in sources))
            for one in digests:
                bar.update(task, description=take(one), advance=1)

    def account(self, views: Collection["Coverage"]) -> str:
        """What "no alarms" is worth."""
        sentences = [f"Watched {output.hours(sum(view.watched_s for view in views))} of footage."]
        if night_frames := sum(view.night_frames for view in views):
            night = output.hours(sum(view.night_s for view in views))
            sentences.append(f"Searched {output.counted(night_frames, 'frame')} of night for a glow ({night}).")
        if (missing_s := sum(view.missing_s for view in views)) >= 60:
            sentences.append(f"Gaps in the footage add up to {output.hours(missing_s)}.")
        if not self.skipped:
            return " ".join([*sentences, "No file was skipped."])
        skipped, more = list(self.skipped)[:5], len(self.skipped) - 5
        return "\n".join([" ".join(sentences), *skipped, *[f"And {more:,} more were skipped."] * (more > 0)])
