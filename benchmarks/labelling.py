"""Labels real plumes in Chromium in ten actions each, and scores the result against the published boxes.

    .venv/bin/python -m benchmarks.labelling FIGLIB_FOLDER

A script plays the curator. It copies the published box on three frames, traces, says where the plume starts, and marks
what came before as clear: four clicks to move, three drags, and the keys T, [ and C.
The frames that it drew or cut on are not scored.
"""

import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from playwright.sync_api import expect

from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.records import LabelledSequence
from tests.support.browser import chromium
from tests.support.editor import Editor
from tests.support.installation import Installation


def label(page: Any, sequence: LabelledSequence) -> tuple[int, int, list[float]]:
    """The actions, how many frames the trace's start was off, and each scored frame's IoU."""
    published = {index: Box.around(frame.boxes) for index, frame in enumerate(sequence.frames) if frame.marks}
    boxed, editor, count = sorted(published), Editor(page), len(sequence.frames)
    drawn = [boxed[len(boxed) // 5], boxed[len(boxed) // 2], boxed[-1]]
    for index in drawn:
        editor.click_frame(index, count)
        editor.drag(published[index])
    editor.press("t")
    start = next(index for index, frame in enumerate(editor.labels()["frames"]) if frame["marks"])
    editor.click_frame(boxed[0], count)
    editor.press("[", "c")
    made = [[bounds(mark["outline"]) for mark in frame["marks"]] for frame in editor.labels()["frames"]]
    scored = [index for index in boxed[1:] if index not in drawn]
    return (
        editor.actions,
        start - boxed[0],
        [published[at].iou(Box.around(made[at])) if made[at] else 0 for at in scored],
    )


def main(folder: str) -> None:
    expect.set_options(timeout=30_000)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Installation(Path(scratch))) as site,
        chromium() as browser,
    ):
        sequences, overlaps = read_dataset(Path(folder), Path(scratch)), []
        for one in sequences:
            # Without the offsets in their names, which are the answer.
            (bare := Path(scratch) / "bare" / one.name).mkdir(parents=True)
            for frame in one.frames:
                (bare / f"{frame.time_s:.0f}.jpg").symlink_to(frame.path)
        site.command("datasets", "import", Path(scratch) / "bare")
        page = browser.new_page()
        page.goto(site.start().login_link("script", "curator"))
        ids = {one["name"]: one["id"] for one in site.listed("sequences")}
        for one in sequences:
            page.goto(f"{site.url}/sequences/{ids[one.name]}/labels/")
            actions, off, ious = label(page, one)
            overlaps += ious
            median = statistics.median(ious)
            print(f"{one.name:34}{actions} actions, traced start {off:+3} frames off, median IoU {median:.2f}")
    print(
        f"{len(overlaps)} frames: median IoU {statistics.median(overlaps):.2f}, mean {statistics.fmean(overlaps):.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
