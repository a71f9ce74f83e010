"""An edge box with a 4K camera, behind TLS and a slow link: `python -m benchmarks.thin_link day|faults FOLDER`.

FOLDER is a FIgLib sequence, whose pictures are brought to 3840x2160. The box and the server are the real commands.

`day` counts a day's bytes, with daylight throughout and two fires. The box's rates go by capture time, so the replay
can be sparse: two quiet hours at the one frame in 15 minutes that it would send, multiplied to fill the day, and then
the fire at a frame a minute, counted twice. Reports go by the clock, so one is measured and multiplied.
`faults` times an alarm at 256 kbit/s, and then cuts the link and the power.
"""

import io
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageOps

from plumewatch.apps.edge.protocol import REPORT_EVERY_S
from tests.support.edge_box import BEHIND_A_BOX, EdgeBox
from tests.support.installation import Installation
from tests.support.processes import eventually
from tests.support.thin_link import Relay, ThinLink

MIDNIGHT, MINUTE = datetime(2026, 7, 14, tzinfo=UTC), timedelta(minutes=1)
FIRE, FIRES, QUIET_FRAMES = range(-15, 41), 2, 8
HANDSHAKE_BYTES = 7000
"""With a public chain of certificates. One is added for each frame, which a replay sends over a warm connection."""

Pictures = dict[int, bytes]


def in_4k(folder: Path, minutes: range) -> Pictures:
    """By the minute from onset."""
    pictures = {}
    for file in sorted(folder.glob("*.jpg")):
        if (minute := round(int(file.stem.partition("_")[2]) / 60)) in minutes:
            ImageOps.fit(Image.open(file), (3840, 2160)).save(content := io.BytesIO(), "JPEG", quality=90)
            pictures[minute] = content.getvalue()
    return pictures


@contextmanager
def tower() -> Iterator[tuple[Installation, ThinLink, EdgeBox]]:
    with tempfile.TemporaryDirectory() as scratch, closing(Installation(Path(scratch), cameras=BEHIND_A_BOX)) as site:
        pem = f"{scratch}/tls.pem"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
        with closing(Relay(site.port, pem)) as proxy, closing(ThinLink(proxy.port)) as link:
            box = EdgeBox(site, f"https://127.0.0.1:{link.port}", SSL_CERT_FILE=pem)
            site.start()
            box.wait_until_watching()
            yield site, link, box


def memory(box: EdgeBox) -> str:
    status = Path(f"/proc/{box.process.pid}/status").read_text()
    peak, files = (int(re.findall(rf"{name}:\s+(\d+)", status)[0]) * 1024 / 1e6 for name in ("VmHWM", "RssFile"))
    return f"The box's peak was {peak:.0f} MB, with {files:.0f} MB of libraries' code that the system can drop"


def drain(box: EdgeBox) -> None:
    time.sleep(0.55)
    eventually(lambda: not box.count("edge_upload WHERE NOT is_sent"))


def day(folder: Path) -> None:
    pictures, noon = in_4k(folder, FIRE), MIDNIGHT + 12 * 60 * MINUTE
    with tower() as (site, link, box):

        def cost(frames: Pictures) -> int:
            before = link.bytes + HANDSHAKE_BYTES * box.count("edge_upload")
            for minute, content in frames.items():
                box.show(content, noon + minute * MINUTE)
                if minute not in FIRE or box.count("alarms_alarm"):
                    drain(box)
            return link.bytes + HANDSHAKE_BYTES * box.count("edge_upload") - before

        quiet = cost({FIRE[0] - 15 * back: pictures[FIRE[back]] for back in range(QUIET_FRAMES, 0, -1)})
        fire, before = cost(pictures), link.bytes
        eventually(lambda: link.bytes > before)
        time.sleep(2)
        report = link.bytes - before
        parts = {
            "quiet hours": quiet / QUIET_FRAMES * (24 * 60 - FIRES * len(FIRE)) / 15,
            "fires": FIRES * fire,
            "reports": report * 86_400 / REPORT_EVERY_S,
        }
        mean_kb = sum(map(len, pictures.values())) / len(pictures) / 1000
        print(f"Frames of {mean_kb:.0f} kB; {box.count('edge_upload')} sent; alarms: {len(site.listed('alarms'))}")
        print(", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in parts.items()), f"({report} B a report)")
        print(f"{31 * sum(parts.values()) / 1e9:.2f} GB in 31 days")
        print(memory(box))


def faults(folder: Path) -> None:
    pictures = in_4k(folder, range(-8, 20))

    def burn(hour: int) -> float:
        """Until the box has an alarm. Gives the time at which the camera gave the frame that opened it."""
        known = box.count("alarms_alarm")
        for minute, content in pictures.items():
            shown_at = time.monotonic()
            box.show(content, MIDNIGHT + (60 * hour + minute) * MINUTE)
            if box.count("alarms_alarm") > known:
                return shown_at
        raise SystemExit("The box finds no fire in that folder.")

    with tower() as (site, link, box):
        link.bits_per_s, link.latency_s = 256_000, 0.15
        shown_at = burn(11)
        eventually(lambda: site.listed("alarms"))
        print(f"On the server {time.monotonic() - shown_at:.1f} s after its frame, at 256 kbit/s and 300 ms")
        drain(box)
        print(f"With the minutes that led to it after {time.monotonic() - shown_at:.0f} s")

        link.cut()
        burn(13)
        burn(15)
        box.process.kill()
        for table, column in [("sequences_frame", "received_at"), ("alarms_alarm", "heard_at")]:
            box.execute(f"UPDATE {table} SET {column} = datetime({column}, '-70 minutes')")
        box.process.start()
        eventually(lambda: box.process.output.count("Edge box ready") == 2)
        time.sleep(2)
        link.mend()
        mended_at = time.monotonic()
        eventually(lambda: len(site.listed("alarms")) == box.count("alarms_alarm"))
        hours = [one["opened_at"][11:16] for one in reversed(site.listed("alarms"))]
        print(f"After kill -9 and 70 minutes: {', '.join(hours[1:])} came in {time.monotonic() - mended_at:.0f} s")


if __name__ == "__main__":
    {"day": day, "faults": faults}[sys.argv[1]](Path(sys.argv[2]))
