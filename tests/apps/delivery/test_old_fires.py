import json

from plumewatch.apps.console.queue import open_alarms
from plumewatch.core.scope import EVERYWHERE
from tests.apps.notifications.outbox import deliver
from tests.support.scenes.masts import OTHER_FIRE


def test_an_old_fire_says_so_until_it_shows_in_a_live_picture(west, rule, receiver, signed_in):
    def console():
        return signed_in("operator").get(alarm.get_absolute_url()).text

    rule(["raised"])
    live, alarm = west.sees(OTHER_FIRE, track=2), west.sees(minute=-840)
    deliver()
    told = {body["alarm"]["id"]: body for body in (json.loads(post) for _, post in receiver.posts)}
    assert told[live.pk]["title"].startswith("Alarm raised")
    assert told[alarm.pk]["title"].startswith("[OLD PICTURES] Alarm raised")
    assert "It may still be burning" in told[alarm.pk]["text"]
    assert (told[live.pk]["alarm"]["is_old"], told[alarm.pk]["alarm"]["is_old"]) == (False, True)
    assert "Old pictures" in console()
    assert open_alarms(EVERYWHERE, 10) == [live, alarm]
    west.sees()
    assert "Old pictures" not in console()
