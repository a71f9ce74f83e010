"""`plumewatch evaluate` on footage that has a log of fires in place of labels, or neither."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from plumewatch.cli import output
from plumewatch.cli.archives import Archive
from plumewatch.core.errors import InputError, PictureError
from plumewatch.vision.datasets.formats import figlib
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.training_footage import TrainingFootage
from plumewatch.vision.journal import Journal
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.trial import page
from plumewatch.vision.trial.alarms import Decider, Watched
from plumewatch.vision.trial.cameras import camera_names
from plumewatch.vision.trial.fire_log import Fire, read_fires
from plumewatch.vision.trial.labelled import fire_of, source_of
from plumewatch.vision.trial.results import Outcome, Scoring, Trial


@dataclass
class TrialRun:
    archive: Archive
    detector: Detector
    within_s: float
    json_file: Path | None = None
    html_file: Path | None = None

    def on_footage(self, log: Path | None, *, restart: bool) -> None:
        if not (sources := self.archive.sources()):
            raise InputError("No frame could be read.")
        fires = read_fires(log, sources, self.archive.note) if log else None
        self._note_training(sources, map(_named, {*camera_names(sources).values(), *(one.name for one in sources)}))
        if fires and all(str(one.zone) == "UTC" for one in sources) and not self.archive.zone:
            self.archive.note("Times that name no zone are taken as UTC, in the log too. --timezone changes that.")
        purpose = "trial", fires, self.within_s, bool(self.html_file)
        with self.archive.journal(sources, self.detector, purpose, restart=restart) as journal:
            self._print(*self._run(sources, fires, journal))

    def on_labels(self, sequences: Sequence[LabelledSequence]) -> None:
        self._note_training(sources := [source_of(one) for one in sequences], sequences)
        fires = sorted(filter(None, map(fire_of, sequences)), key=lambda one: one.started)
        self._run(sources, fires, None)

    def _note_training(self, sources: Sequence[Source], sequences: Iterable[LabelledSequence]) -> None:
        """By their names, or by what each view's first frame shows."""
        known = TrainingFootage.of_model(self.detector.folder)
        firsts = (frame.picture for one in sources for frame in islice(one.frames(), 1))
        with suppress(PictureError):
            if any(map(self.detector.manifest.has_seen, sequences)) or any(map(known.has_picture, firsts)):
                self.archive.note("The model trained on some of these sites, so it will do less well on new ones.")

    def _run(self, sources: Sequence[Source], fires: list[Fire] | None, journal: Journal | None) -> tuple[Trial, str]:
        archive, carried = self.archive, journal.carried if journal else {}
        decider = Decider(self.detector.policy, fires or [], self.within_s, bool(self.html_file), carried)
        with TemporaryDirectory(prefix="plumewatch-") as scratch:
            watched = Watched(sources, Path(scratch))
            archive.search(sources, self.detector, journal, decider, watched.add)
            if not any(view.frames for view in watched.coverage.values()):
                raise InputError("No frame could be read.")
            scoring = Scoring(sources, watched, fires or [], self.within_s)
            trial = scoring.trial(self.detector.manifest, archive.skipped, archive.notes, has_log=fires is not None)
            if self.json_file:
                self.json_file.write_text(json.dumps(asdict(trial), indent=2, default=datetime.isoformat) + "\n")
            if self.html_file:
                with output.reporting() as progress:
                    self.html_file.write_text(page.render(trial, watched.stills, progress), encoding="utf-8")
        return trial, archive.account(watched.coverage.values())

    def _print(self, trial: Trial, account: str) -> None:
        noun = "false alarm" if trial.has_log else "alarm"
        if trial.log:
            headings = ["Camera", "Started", "Fire", "From the start", "Ahead of the call", "Notes"]
            output.results.print(output.table(headings, _fire_rows(trial)))
        cameras = (
            (one.name, f"{one.watched_hours:.1f}", one.false_alarms.count, one.false_alarms.daily)
            for one in trial.cameras
        )
        output.results.print(output.table(["Camera", "Hours watched", f"{noun.capitalize()}s", "A day"], cameras))
        headings = ["Sensitivity", *["Fires found", "Median delay"] * bool(trial.log), f"{noun.capitalize()}s"]
        output.results.print(output.table([*headings, "A camera a day"], _level_rows(trial)))
        found = f"Found {trial.fires.found} of {output.counted(trial.fires.fires, 'fire')}. " * bool(trial.log)
        output.say(f"{found}{output.counted(trial.false_alarms.count, noun)} at the standard sensitivity.")
        output.say(account)
        if trial.fires.found:
            output.say("An alarm's place was not checked, since a log has no boxes.")
        if not trial.has_log:
            output.say("No frame is labelled. To see which fires were found, give their log with --fires.")
        if self.html_file:
            output.say(f"The report: {self.html_file}")


def _named(name: str) -> LabelledSequence:
    return LabelledSequence(name, str(figlib.facts_of(name).get("site", "")), (), (), camera=name)


def _fire_rows(trial: Trial) -> Iterator[Sequence[object]]:
    for one in trial.log:
        outcome = "MISSED" if one.outcome is Outcome.MISSED else one.outcome
        delays = output.minutes(one.delay_s), output.minutes(one.ahead_of_call_s)
        yield one.camera, f"{one.started:%Y-%m-%d %H:%M %Z}", outcome, *delays, " ".join(one.notes)


def _level_rows(trial: Trial) -> Iterator[Sequence[object]]:
    for name, one in trial.sensitivities.items():
        fires = [f"{one.fires.found} of {one.fires.fires}", output.minutes(one.fires.median_delay_s)] * bool(trial.log)
        yield name, *fires, one.false_alarms.count, one.false_alarms.daily
