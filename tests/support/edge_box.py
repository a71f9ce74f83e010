"""A real `plumewatch edge`, whose one camera is a watched folder."""

import sqlite3
from contextlib import closing

from tests.support.processes import PLUMEWATCH, eventually

BEHIND_A_BOX = "site,camera,latitude,longitude,azimuth,fov,timezone,source\nRidge,north,40,-8,0,60,UTC,edge\n"


class EdgeBox:
    def __init__(self, site, server, **env):
        self.folder, self._data, self._shown = site.folder / "pictures", site.folder / "box", 0
        self.folder.mkdir()
        (listed := site.folder / "box.csv").write_text(f"camera,url\nnorth,{self.folder}\n")
        token = site.command("token", "create", "--edge", "north")
        env |= {"PLUMEWATCH_DATA": str(self._data), "PLUMEWATCH_EDGE_TOKEN": token}
        self.process = site.launch("box", [*PLUMEWATCH, "edge", server, "--cameras", listed], **env)

    def wait_until_watching(self):
        self.process.wait_for("Watching north")
        eventually(lambda: self.count("sources_connection WHERE read_until_ns"))

    def show(self, content, time):
        """Returns once the box has searched it."""
        (partial := self.folder.with_name("partial")).write_bytes(content)
        partial.rename(self.folder / f"{time:%Y-%m-%dT%H-%M-%S}.jpg")
        self._shown += 1
        eventually(lambda: self.count(f"sequences_frame WHERE id = {self._shown} AND status != 'pending'"))

    def count(self, rows):
        return self.execute(f"SELECT count(*) FROM {rows}")[0][0]

    def execute(self, statement):
        with closing(sqlite3.connect(self._data / "edge" / "plumewatch.sqlite3", timeout=30)) as database, database:
            return database.execute(statement).fetchall()
