import json
import sys

from tests.support.installation import template
from tests.support.processes import run


def test_alarms_and_retention_side_by_side_on_postgresql_lose_nothing_and_outlast_a_frozen_worker(postgres, tmp_path):
    env = {
        "DATABASE_URL": postgres.new_database(template=template(postgres, False)[0]),
        "PLUMEWATCH_DATA": str(tmp_path),
    }
    done = run(env=env, command=[sys.executable, "-m", "tests.support.scenes.races"])
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    # Had the frozen threads taken the lock in turn, it would be 48.
    assert outcomes.pop("near_alarm_s") < 24
    assert outcomes == {"others_went_on": True, "are_one_fire": True, "acknowledged": 16, "frames_left": [4, 1]}
