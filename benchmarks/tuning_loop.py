"""The whole loop on real footage, through the API: reject false alarms, fine-tune, promote, and count again.

    .venv/bin/python -m benchmarks.tuning_loop MODEL FIGLIB_FOLDER THRESHOLD

MODEL must not have trained on the folder's sites. Each sequence is a camera. In the first half of its clear stretch
the alarms are rejected, and the frames marked clear, since most false frames open no alarm. False frames are counted
in the second half, with each model running from the sequence's start.
The result is adaptation to those sites, and says nothing of new ones. Needs the `train` extra.
"""

import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.evaluation.replay import FOUND_WITHIN_S
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from tests.support.installation import Installation
from tests.support.processes import eventually

FEWEST_FALSE, WANTED_DROP = 20, 0.5


class Trial:
    def __init__(self, site: Installation, sequences: list[LabelledSequence]) -> None:
        self.site, self.sequences, self.admin = site, sequences, site.client("--role", "admin")
        self.sites = {name: self.post("sites", name=name)["id"] for name in {one.site for one in sequences}}

    def post(self, path: str, **fields: Any) -> Any:
        answer = self.admin.post(f"{path}/", json=fields)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def watch(self, label: str, one: LabelledSequence, frames: list[LabelledFrame]) -> list[dict[str, Any]]:
        """A frame at a time, since a backlog would be thinned."""
        name = self.post("cameras", name=f"{label} {one.name}", site=self.sites[one.site], footage="replayed")["name"]
        for frame in frames:
            fields = {"camera": name, "captured_at": frame.time_s}
            self.admin.post("frames/", data=fields, files={"image": frame.path.read_bytes()}).raise_for_status()
            while self.site.listed("frames", status="pending"):
                time.sleep(0.02)
        return self.site.listed("frames", camera=name, ordering="captured_at", page_size=1000)

    def count(self, label: str) -> tuple[int, dict[str, float]]:
        """False frames in the second halves, and the fires that are found, with their delays."""
        false, found = 0, {}
        for one in self.sequences:
            boxed_s, clear = next(frame.time_s for frame in one.frames if frame.marks), _clear(one)
            shown = [frame for frame in one.frames if frame.time_s <= boxed_s + FOUND_WITHIN_S]
            processed, opened = self.watch(label, one, shown), set()
            false += sum(bool(frame["smoke"]) for frame in processed[len(clear) // 2 : len(clear)])
            for labelled, frame in zip(shown, processed, strict=True):
                for box, alarm in ((Box(*seen["box"]), seen["alarm"]) for seen in frame["detections"]):
                    is_on_plume = labelled.has_smoke and any(map(box.overlaps, one.nearest_boxes(labelled.time_s)))
                    if alarm and alarm not in opened and is_on_plume:
                        delay_s = datetime.fromisoformat(frame["captured_at"]).timestamp() - boxed_s
                        found.setdefault(one.name, max(delay_s, 0))
                    opened.add(alarm)
        late_s = sum(found.values()) / max(len(found), 1)
        print(f"{label}: {false} false frames, {len(found)} fires found, {late_s:.0f} s late")
        return false, found


def _clear(sequence: LabelledSequence) -> list[LabelledFrame]:
    return [frame for frame in sequence.frames if frame.is_clear]


def main(model: str, folder: str, threshold: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Installation(Path(scratch))) as site:
        sequences = read_dataset(Path(folder), Path(scratch))
        site.command("models", "import", model, "--name", "before", "--threshold", threshold)
        site.command("models", "promote", "before", "--insist")
        trial = Trial(site.start(), sequences)

        for one in sequences:
            first, *_, last = half = _clear(one)[: len(_clear(one)) // 2]
            processed = trial.watch("first half", one, half)
            span = {"starts_at": processed[0]["captured_at"], "ends_at": processed[-1]["captured_at"]}
            kept = trial.post("sequences", view=processed[0]["view"], **span)
            sheet = {"stretches": [{"first": first.at, "last": last.at, "says": "clear"}]}
            trial.admin.put(f"labels/{kept['id']}/", json={"revision": 0, "sheet": sheet}).raise_for_status()
        alarms = [alarm["id"] for alarm in site.listed("alarms", page_size=1000)]
        for alarm in alarms:
            site.operator.post("verdicts/", json={"alarm": alarm, "decision": "rejected"}).raise_for_status()
        trial.post("reviews", alarms=alarms, answer="agree")
        version = trial.post("datasets", train=list(trial.sites))
        print(f"Rejected {len(alarms)} alarms, which gave {version['figures']['whole']['negatives']} negative crops.")

        started, job = time.monotonic(), trial.post("models/tune")
        print(eventually(lambda: trial.admin.get(f"jobs/{job['id']}/").json()["outcome"], 3600))
        print(f"Fine-tuning took {time.monotonic() - started:.0f} s.")
        false_before, found_before = trial.count("before")
        trial.post("promotions", model=trial.admin.get(f"jobs/{job['id']}/").json()["result"]["model"], insist=True)
        false_after, found_after = trial.count("after")
    lost = found_before.keys() - found_after.keys()
    print(f"{1 - false_after / max(false_before, 1):.0%} fewer false frames; fires lost: {', '.join(lost) or 'none'}.")
    sys.exit(false_before < FEWEST_FALSE or false_after > (1 - WANTED_DROP) * false_before or bool(lost))


if __name__ == "__main__":
    main(*sys.argv[1:])
