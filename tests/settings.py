"""The product's settings, on a throwaway data folder and never on a real installation's services."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("PLUMEWATCH_", "AWS_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[name]
# Or each of the hundreds of commands that the tests run would compile Plumewatch again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PLUMEWATCH_DATA"] = tempfile.mkdtemp(prefix="plumewatch-tests-")
# Or each installation would start more of them on a larger machine.
os.environ["PLUMEWATCH_DETECTION_PROCESSES"] = "1"
atexit.register(shutil.rmtree, os.environ["PLUMEWATCH_DATA"], ignore_errors=True)

from plumewatch.platform.settings import *  # noqa: E402, F403

RESERVE_BYTES = 0
# It would list every static file for each new test client. The end-to-end tests have it.
MIDDLEWARE = [name for name in MIDDLEWARE if not name.endswith(".static_files")]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
