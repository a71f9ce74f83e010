import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from plumewatch.apps.accounts import rate_limits
from plumewatch.apps.accounts.models import Token, User
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.datasets.services import start_import
from plumewatch.apps.detection.services import process_views
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.jobs.models import JobQueue
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.jobs.services import claim
from plumewatch.core import storage
from plumewatch.workers.job_process import perform
from tests.support import footage
from tests.support.scenes.masts import EAST, WEST, Mast


@pytest.fixture(autouse=True)
def _own_storage(db, settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path
    assert not storage.store().fault(may_mark=True)
    rate_limits.counts.reset()
    # A job's heartbeat has a connection of its own, which cannot see into a test's transaction.
    monkeypatch.setattr("plumewatch.apps.jobs.runs.REPORT_EVERY_S", 3600)


@pytest.fixture
def camera():
    site = Site.objects.create(name="Ridge", latitude=40, longitude=-8, timezone="Europe/Lisbon")
    return site.cameras.create(name="north", azimuth=0, fov=60)


@pytest.fixture
def user():
    return lambda role, name=None: User.objects.get_or_create(username=name or role, role=role)[0]


@pytest.fixture
def api(user, camera):
    def client(role):
        holder = {"camera": camera} if role == "camera" else {"user": user(role)}
        return Client(headers={"Authorization": f"Bearer {Token.issue(**holder)}"}, enforce_csrf_checks=True)

    return client


@pytest.fixture
def signed_in(user):
    def client(role):
        browser = Client()
        browser.force_login(user(role), "django.contrib.auth.backends.ModelBackend")
        return browser

    return client


@pytest.fixture
def upload(api):
    def post(content=None, name="frame.jpg", role="camera", **fields):
        image = SimpleUploadedFile(name, footage.jpeg() if content is None else content)
        return api(role).post("/api/v1/frames/", {"image": image} | fields)

    return post


@pytest.fixture
def store(camera):
    def stored(minutes, *, fire=True, days=0, camera=camera, **fields):
        for minute in minutes:
            time = footage.at(minute + days * 24 * 60)
            store_frame(camera=camera, content=footage.jpeg(minute, fire=fire), captured_at=time, **fields)

    return stored


@pytest.fixture
def watch(store):
    """Stores frames, and runs detection on all that wait."""

    def watched(minutes=(), **fields):
        store(minutes, **fields)
        while frame := pending_frames().first():
            process_views({frame.view_id: 0})

    return watched


@pytest.fixture
def alarm(watch):
    watch(range(-4, 7))
    return Alarm.objects.get()


@pytest.fixture
def west():
    return Mast("West", WEST)


@pytest.fixture
def east():
    return Mast("East", EAST)


@pytest.fixture
def call(api):
    """A JSON request that must give `status`, or else succeed."""

    def called(method, path, role="operator", status=None, **body):
        response = getattr(api(role), method)(f"/api/v1/{path}/", body, content_type="application/json")
        assert response.status_code == status if status else response.status_code < 300, response.text
        return response.json() if response.content else None

    return called


@pytest.fixture
def run_jobs():
    """Runs what waits, in this process. Gives the last job."""

    def ran():
        last = None
        while job := claim(JobQueue.DATA) or claim(JobQueue.TRAINING):
            last = perform(Run(job))
        return last

    return ran


@pytest.fixture
def take_in():
    def imported(path, **options):
        return perform(Run(start_import({"path": str(path)} | options, None)))

    return imported
