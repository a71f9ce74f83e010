from contextlib import closing

from tests.support import footage
from tests.support.edge_box import BEHIND_A_BOX, EdgeBox
from tests.support.processes import PLUMEWATCH, eventually, run
from tests.support.thin_link import ThinLink


def test_an_alarm_outlasts_a_cut_link_and_a_kill(prepare):
    site = prepare(cameras=BEHIND_A_BOX)
    site.launch("web", [*PLUMEWATCH, "up", "--port", str(site.port)])
    with closing(ThinLink(site.port)) as link:
        box = EdgeBox(site, f"http://127.0.0.1:{link.port}")
        site.operator = site.client("--role", "operator")
        box.wait_until_watching()
        link.cut()
        for minute in range(-4, 7):
            box.show(footage.jpeg(minute), footage.at(minute))
        box.process.kill()
        assert not site.listed("alarms")

        link.mend()
        box.process.start()
        eventually(lambda: site.listed("alarms") and site.listed("frames", until=footage.at(-3).isoformat()))
    [alarm] = site.listed("alarms")
    assert (alarm["state"], alarm["model"]) == ("open", "default")


def test_a_box_starts_neither_without_a_token_nor_in_the_clear():
    assert "Set PLUMEWATCH_EDGE_TOKEN" in run("edge", "https://smoke.example").stderr
    assert "Use https://" in run("edge", "http://smoke.example").stderr
