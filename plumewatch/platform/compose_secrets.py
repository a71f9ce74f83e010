"""Makes the passwords of docker-compose.yml's services on its first start, in the form that each one reads."""

import json
import secrets
import sys
from pathlib import Path

from plumewatch.core.data_folder import private_file


def write_secrets(folder: Path) -> None:
    made = {}
    for name in ("key", "postgres", "s3"):
        if not ((file := folder / name).exists() and file.stat().st_size):
            file.write_text(secrets.token_hex(32), encoding="ascii")
        made[name] = file.read_text(encoding="ascii")
    private_file(folder / "pgpass").write_text(f"*:*:*:plumewatch:{made['postgres']}\n", encoding="ascii")
    credentials = [{"accessKey": "plumewatch", "secretKey": made["s3"]}]
    identity = {"name": "plumewatch", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}), encoding="ascii")


if __name__ == "__main__":
    write_secrets(Path(sys.argv[1]))
