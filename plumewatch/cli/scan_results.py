"""What a scan leaves behind: a line per frame, a picture per alarm, and a table."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TextIO

from rich.console import RenderableType

from plumewatch.cli import output
from plumewatch.vision.imaging.boxes import Detection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.overlay import annotate
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.recordings.coverage import Coverage, Step
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.tracking.tracker import Track


@dataclass
class _Alarm:
    time: datetime
    file: str
    picture: str
    frames: int = 0
    score: float = 0.0


class Digest(NamedTuple):
    """What is kept of a searched frame, without its pixels."""

    source: str
    time: datetime
    file: str
    line: str
    detections: tuple[Detection, ...]
    alarm_pictures: dict[int | None, bytes]
    step: Step


def digest(source: Source, frame: Frame, decision: Decision) -> Digest:
    def picture(track: Track) -> bytes:
        caption = f"{source.name}   alarm {track.alarm}   {frame.time:%Y-%m-%d %H:%M:%S} UTC"
        return encode_jpeg(annotate(frame.picture, track.box, caption))

    line, pictures = _line(source.name, frame, decision), {one.alarm: picture(one) for one in decision.opened}
    step = Step.of(source, frame, is_night=decision.is_night)
    return Digest(source.name, frame.time, frame.name, line, decision.detections, pictures, step)


class ScanResults:
    def __init__(self, lines: TextIO, folder: Path) -> None:
        self._lines, self._folder = lines, folder
        self.views = defaultdict[str, Coverage](Coverage)
        self.alarms: dict[tuple[str, int | None], _Alarm] = {}

    def add(self, frame: Digest) -> str:
        self.views[frame.source].add(frame.step)
        self._lines.write(frame.line + "\n")
        for number, picture in frame.alarm_pictures.items():
            name = f"{len(self.alarms) + 1:03}-{re.sub(r'[^0-9A-Za-z_.-]+', '-', frame.source)[-80:]}.jpg"
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(picture)
            self.alarms[frame.source, number] = _Alarm(frame.time, frame.file, name)
        for number in {found.alarm for found in frame.detections} - {None}:
            alarm = self.alarms[frame.source, number]
            alarm.frames += 1
            alarm.score = max(alarm.score, *(found.score for found in frame.detections if found.alarm == number))
        return frame.source

    def table(self) -> RenderableType:
        rows = (
            (source, number, f"{one.time:%Y-%m-%d %H:%M:%S}", one.file, one.frames, f"{one.score:.2f}", one.picture[:3])
            for (source, number), one in self.alarms.items()
        )
        return output.table(["View", "Alarm", "Opened (UTC)", "Frame", "Frames seen", "Best score", "Picture"], rows)


def _line(source: str, frame: Frame, decision: Decision) -> str:
    detections = [
        {"box": [round(edge, 4) for edge in found.box], "score": round(found.score, 4), "alarm": found.alarm}
        for found in decision.detections
    ]
    return json.dumps(
        {
            "source": source,
            "file": frame.name,
            "time": frame.time.isoformat().replace("+00:00", "Z"),
            "score": round(decision.score, 4),
            "smoke": decision.smoke,
            "detections": detections,
        }
    )
