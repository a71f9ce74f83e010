from contextlib import closing

from django.utils import timezone

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.membership.member import member
from plumewatch.apps.sources.models import Connection
from plumewatch.workers.sources import supervisor
from tests.support.processes import eventually, free_port


def test_archiving_a_camera_ends_its_thread_and_its_ftp_account(camera, settings, monkeypatch):
    settings.FTP_PORT, feeds = free_port(), []
    monkeypatch.setattr(member, "leads", lambda duty: True)
    # A camera's thread cannot see into a test's transaction.
    monkeypatch.setitem(supervisor.RUNNERS, "ftp", lambda feed: feeds.append(feed) or feed.stopped.wait())
    Connection.objects.create(camera=camera, source="ftp")
    with closing(supervisor.Supervisor("127.0.0.1")) as cameras:
        cameras.supervise()
        [feed], accounts = eventually(lambda: feeds), cameras._ftp.accounts
        assert accounts.feeds == {"north": feed}
        Camera.objects.update(archived_at=timezone.now())
        cameras.supervise()
        assert (feed.stopped.is_set(), accounts.feeds) == (True, {})
