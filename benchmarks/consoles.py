"""Open consoles that ask the server for what a browser's would, but draw nothing, so that they take little CPU."""

import json
import re
import threading
import time
from contextlib import suppress

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.installation import AS_A_BROWSER, Installation

FOLLOWED = {"record", "status", "pictures"}
ROWS_IN_SIGHT, PICTURE_KEPT_S = 16, 15
ROW = re.compile(r'id="(row-\d+)".*?data-href="([^"]+)"', re.DOTALL)


class Console:
    """As `regions.js`, `pages/console.js` and the player do."""

    def __init__(self, link: str, url: str) -> None:
        self.requests = self.bytes = 0
        self._http, self._path, self._reel = httpx.Client(base_url=url, timeout=60), "/", ""
        self._pictures: set[str] = set()
        self._rows: dict[str, float] = {}
        self._http.get(link, headers=AS_A_BROWSER)
        self._show(self._get("/").text, {"pictures"})
        cookie = {"Cookie": f"plumewatch_session={self._http.cookies['plumewatch_session']}"}
        self._socket = connect(f"ws{url[4:]}/changes/", origin=url, additional_headers=cookie, proxy=None)
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._socket.close()
        self._thread.join()

    def _follow(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                heard = [json.loads(self._socket.recv())]
                with suppress(TimeoutError):
                    while True:
                        heard.append(json.loads(self._socket.recv(0)))
                if topics := FOLLOWED & {topic for message in heard for topic in message["changed"]}:
                    change = {"Plumewatch-Change": heard[-1].get("change", "")}
                    parts = self._get(self._path, change | {"Plumewatch-Changed": " ".join(topics)})
                    self._show(parts.text, topics, change)

    def _show(self, html: str, topics: set[str], change: dict[str, str] | None = None) -> None:
        if self._path == "/" and (staged := re.search(r'data-address="([^"]+)"', html)):
            self._path, self._reel = staged[1], re.findall(r'src="(/api/v1/frames/\?sequence=\d+)', html)[0]
        wanted = re.findall(r'<img class="picture" src="([^"]+)"', html)
        for row, picture in ROW.findall(html)[:ROWS_IN_SIGHT]:
            if time.monotonic() - self._rows.get(row, -PICTURE_KEPT_S) >= PICTURE_KEPT_S:
                self._rows[row] = time.monotonic()
                wanted.append(picture)
        if self._reel and "pictures" in topics:
            frames = self._get(f"{self._reel}&page_size=20", change).json()["results"]
            wanted += [f"{frame['image']}?size=large" for frame in frames]
        for picture in set(wanted) - self._pictures:
            self._pictures.add(picture)
            self._get(picture)

    def _get(self, path: str, headers: dict[str, str] | None = None) -> httpx.Response:
        answer = self._http.get(path, headers=headers).raise_for_status()
        self.requests += 1
        self.bytes += answer.num_bytes_downloaded
        return answer


def open_consoles(installation: Installation, count: int) -> list[Console]:
    """Each is another operator's."""
    admin = installation.client("--role", "admin")
    people = [admin.post("users/", json={"name": f"operator-{n}", "role": "operator"}) for n in range(count)]
    return [Console(person.raise_for_status().json()["secret"], installation.url) for person in people]
