import threading
import time
from contextlib import closing
from itertools import islice

import pytest

from plumewatch.vision.journal import Journal
from plumewatch.vision.recordings.sources import Reading, find_sources
from plumewatch.vision.scan import scan_sources
from tests.support import footage


def digest(source, frame, decision):
    return frame.name, decision.score, decision.detections


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_stopped_scan_goes_on_and_gives_what_an_unbroken_one_does(tmp_path, detector, monkeypatch, is_killed):
    [source] = find_sources([footage.write_folder(tmp_path / "ridge", range(-4, 6))], Reading(print))
    whole, searched = list(scan_sources(detector, [source], print, digest)), []

    def stopping(source, frame, decision):
        if frame.time == footage.at(2):
            raise OSError("killed")
        return digest(source, frame, decision)

    if is_killed:
        monkeypatch.setattr("plumewatch.vision.journal.SAVED_EVERY_S", 0)
        with pytest.raises(OSError, match="killed"):
            list(scan_sources(detector, [source], print, stopping, Journal(tmp_path, "", [source], {"a.jpg": None})))
    else:
        journal, is_stopping = Journal(tmp_path, "", [source], {"a.jpg": None}), threading.Event()

        def lingering(source, frame, decision):
            if frame.time == footage.at(1):
                is_stopping.wait()
                time.sleep(0.3)
            return digest(source, frame, decision)

        with closing(scan_sources(detector, [source], print, lingering, journal)) as run:
            list(islice(run, 5))
            is_stopping.set()

    def counted(*frame):
        searched.append(frame[1].time)
        return digest(*frame)

    journal = Journal(tmp_path, "", [source], skipped := {})
    assert list(scan_sources(detector, [source], print, counted, journal)) == whole
    assert (searched[0], list(skipped), any(found.alarm for found in whole[-1][2])) == (footage.at(2), ["a.jpg"], True)
    assert not Journal(tmp_path, "another model", [source], {}).is_begun


def test_a_finished_view_is_not_searched_again_and_its_memory_is_not_saved(tmp_path, detector):
    [source] = find_sources([footage.write_folder(tmp_path / "ridge", range(-4, -1))], Reading(print))
    whole = list(scan_sources(detector, [source], print, digest, Journal(tmp_path, "", [source], {})))
    assert list(scan_sources(detector, [source], print, pytest.fail, Journal(tmp_path, "", [source], {}))) == whole
    assert next(tmp_path.glob("*/checkpoint")).stat().st_size < 100_000
