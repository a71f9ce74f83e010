"""Patrolling cameras that upload in turn, at little cost to the machine that is being measured."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.installation import Installation

CONNECTIONS, MOMENTS = 8, 4


def noon_longitude() -> float:
    """After sunset frames are searched for glows too, so elsewhere a figure would depend on the hour."""
    return 172 - 15 * time.gmtime().tm_hour


class Uplink:
    """A connection for each thread."""

    def __init__(self, port: int) -> None:
        self._port, self._own = port, threading.local()

    def upload(self, token: str, picture: bytes, **fields: object) -> float:
        """Gives the seconds that it took."""
        head = "".join(
            f'--cut\r\nContent-Disposition: form-data; name="{key}"\r\n\r\n{value}\r\n' for key, value in fields.items()
        )
        head += '--cut\r\nContent-Disposition: form-data; name="image"; filename="frame.jpg"\r\n\r\n'
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "multipart/form-data; boundary=cut"}
        if not hasattr(self._own, "link"):
            self._own.link = http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)
        started = time.monotonic()
        self._own.link.request("POST", "/api/v1/frames/", head.encode() + picture + b"\r\n--cut--\r\n", headers)
        answer = (response := self._own.link.getresponse()).read()
        assert response.status == 201, answer
        return time.monotonic() - started


class Cameras:
    def __init__(self, installation: Installation, cameras: int, views: int, name: str = "camera") -> None:
        """Each on a mast of its own, with its own token."""
        rows = [f"{name} {n},{name}-{n},{38 + n / 60},{noon_longitude() + n % 7 / 4}" for n in range(cameras)]
        (listed := installation.folder / "network.csv").write_text("\n".join(["site,camera,latitude,longitude", *rows]))
        installation.command("cameras", "import", listed)
        admin, ids = installation.client("--role", "admin"), installation.listed("cameras", page_size=cameras)
        self._tokens = [admin.post("tokens/", json={"camera": one["id"]}).json()["secret"] for one in ids]
        scenes = [[view.picture(-minute - 1) for minute in range(MOMENTS)] for view in footage.views((1920, 1080))]
        scenes += [[picture[:, ::-1] for picture in scene] for scene in scenes]
        self._scenes = [[encode_jpeg(picture, 90) for picture in scene] for scene in scenes]
        self.kilobytes = sum(len(scene[0]) for scene in self._scenes) / len(self._scenes) / 1000
        self.sent, self._views = 0, views
        self._threads, self._link = ThreadPoolExecutor(CONNECTIONS), Uplink(installation.port)

    def send(self, count: int, round_lasts_s: float = 0) -> list[float]:
        """The next frames of the patrol, and how long each took. With `round_lasts_s`, their clocks run that fast."""
        numbers = range(self.sent, self.sent + max(count, 0))
        self.sent += len(numbers)
        return list(self._threads.map(lambda number: self._upload(number, round_lasts_s), numbers))

    def _upload(self, number: int, round_lasts_s: float) -> float:
        patrol, view = divmod(number, self._views)
        preset, camera = divmod(view, len(self._tokens))
        picture, captured_at = (
            self._scenes[preset % len(self._scenes)][patrol % MOMENTS],
            time.time() + patrol * round_lasts_s,
        )
        return self._link.upload(self._tokens[camera], picture, preset=preset, captured_at=f"{captured_at:.3f}")
