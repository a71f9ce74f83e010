"""The folder that holds an installation's frames, its secret key and, when embedded, its database."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

DATABASE_FILE, KEY_FILE = "plumewatch.sqlite3", "secret-key"
ADDRESS_FILE = "address"
"""Where the server last listened, for commands that print a link."""


def data_folder() -> Path:
    folder = Path(os.environ.get("PLUMEWATCH_DATA") or user_data_path("plumewatch")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def setup_lock(folder: Path) -> FileLock:
    """Held while writing the key or migrating, since several processes may start at once."""
    return FileLock(folder / "setup.lock")


def private_file(path: Path) -> Path:
    """Create it, if it is missing, for its owner alone."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret_key(folder: Path) -> str:
    with setup_lock(folder):
        file = private_file(folder / KEY_FILE)
        if not file.stat().st_size:
            file.write_text(secrets.token_urlsafe(48), encoding="ascii")
        return file.read_text(encoding="utf-8").strip()


def last_address(folder: Path) -> str:
    file = folder / ADDRESS_FILE
    return file.read_text(encoding="utf-8") if file.exists() else "http://127.0.0.1:8000"
