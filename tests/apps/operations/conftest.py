from types import SimpleNamespace

import pytest
from django.test import Client
from prometheus_client import CollectorRegistry

from plumewatch.apps.frames import storage_check
from plumewatch.apps.membership.member import Member, member
from plumewatch.apps.membership.models import PAGES, Kind
from plumewatch.apps.operations.diagnostics import diagnose
from plumewatch.apps.operations.heartbeat import outgoing_heartbeat
from plumewatch.core.queue import DETECTION
from tests.support.receivers import Receiver


@pytest.fixture
def signals(settings, signed_in, monkeypatch):
    """Makes this process a running server. Gives what each signal says, after the checks that a server repeats."""
    monitor, browser = Receiver(), signed_in("operator")
    settings.HEARTBEAT_URL = monitor.address
    monkeypatch.setattr("plumewatch.core.metrics.OWN", CollectorRegistry())
    monkeypatch.setattr(storage_check, "_failed", None)
    for name, fresh in vars(Member()).items():
        monkeypatch.setattr(member, name, fresh)
    member.join(Kind.EMBEDDED, [PAGES, DETECTION, "ftp"])

    def read():
        storage_check.check_storage(stores_frames=True)
        member.heartbeat()
        monitor.gets.clear()
        outgoing_heartbeat()
        banners = browser.get("/").text.partition('id="banners"')[2].partition("</div>")[0]
        now = SimpleNamespace(
            red=" ".join(part for part in banners.split("<p ") if "banner danger" in part),
            doctor=" ".join(finding.what for finding in diagnose() if finding.severity),
            has_heartbeat=bool(monitor.gets),
            is_ready=Client().get("/readyz").status_code == 200,
        )
        now.are_green = not (now.red or now.doctor) and now.has_heartbeat and now.is_ready
        return now

    yield read
    monitor.close()
