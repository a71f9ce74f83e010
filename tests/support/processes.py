"""Starts, watches and kills real processes."""

import importlib.util
import itertools
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest

PLUMEWATCH = [sys.executable, "-m", "plumewatch"]
_ports = itertools.cycle(random.sample(range(22_000, 32_000), 10_000))


def need(program, *also_in):
    """A program's path. Where it is missing the test is skipped, except in CI."""
    if found := shutil.which(
        program, path=os.pathsep.join([os.environ["PATH"], f"{sys.prefix}/servers/bin", *map(str, also_in)])
    ):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed.")


def free_port():
    """Never the same one twice, and below those that outgoing connections take, so that it stays free."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)


def run(*arguments, env=None, cwd=None, command=PLUMEWATCH):
    environment = os.environ | (env or {})
    return subprocess.run([*command, *map(str, arguments)], env=environment, cwd=cwd, capture_output=True, text=True)


class Process:
    def __init__(self, command, log, env=None, **options):
        self._command, self._log, self._options = command, log, {"env": os.environ | (env or {})} | options
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def kill(self):
        """With its children, as when a machine dies."""
        with suppress(psutil.NoSuchProcess):
            for process in self._family() if self._process.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()

    def _family(self):
        return [parent := psutil.Process(self.pid), *parent.children(recursive=True)]

    @property
    def has_ended(self):
        return self._process.poll() is not None

    def signal(self, number):
        self._process.send_signal(number)

    def stop(self, signal=15):
        self.signal(signal)
        try:
            return self._process.wait(20)
        finally:
            self.kill()

    @property
    def pid(self):
        return self._process.pid

    @property
    def megabytes(self):
        return sum(process.memory_info().rss for process in self._family()) / 1e6

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        def found():
            assert self._process.poll() is None, self.output
            return re.search(pattern, self.output)

        return eventually(found)[0]


def needs_extra(module):
    """Skips where an extra is not installed, except in CI."""
    is_missing = not (os.environ.get("CI") or importlib.util.find_spec(module))
    return pytest.mark.skipif(is_missing, reason=f"{module} is not installed.")
