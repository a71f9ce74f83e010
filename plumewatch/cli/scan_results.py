"""What a scan leaves behind: a line per frame, a picture per alarm, and a table."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TextIO

from rich.table import Table

from plumewatch.cli import output
from plumewatch.vision.annotation import annotate
from plumewatch.vision.frames import Frame
from plumewatch.vision.pictures import encode_jpeg
from plumewatch.vision.pipeline import Decision


@dataclass
class _Alarm:
    time: datetime
    file: str
    picture: str
    frames: int = 0
    score: float = 0.0


class ScanResults:
    def __init__(self, lines: TextIO, folder: Path) -> None:
        self._lines, self._folder = lines, folder
        self.frames = 0
        self.alarms: dict[tuple[str, int | None], _Alarm] = {}

    def add(self, source: str, frame: Frame, decision: Decision) -> None:
        self.frames += 1
        self._lines.write(_line(source, frame, decision) + "\n")
        for track in decision.opened:
            name = f"{len(self.alarms) + 1:03}-{re.sub(r'[^0-9A-Za-z_.-]+', '-', source)[-80:]}.jpg"
            caption = f"{source}   alarm {track.alarm}   {frame.time:%Y-%m-%d %H:%M:%S} UTC"
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(encode_jpeg(annotate(frame.picture, track.box, caption)))
            self.alarms[source, track.alarm] = _Alarm(frame.time, frame.name, name)
        for number in {found.alarm for found in decision.detections} - {None}:
            alarm = self.alarms[source, number]
            alarm.frames += 1
            alarm.score = max(alarm.score, *(found.score for found in decision.detections if found.alarm == number))

    def table(self) -> Table:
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
