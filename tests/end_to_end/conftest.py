from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.installation import Installation
from tests.support.servers import Postgres, Seaweed

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def seaweed():
    with closing(Seaweed()) as server:
        yield server


@pytest.fixture
def prepare(tmp_path):
    """An installation that is not started yet."""
    made = []

    def installation(name="", **options):
        made.append(Installation(tmp_path / name, **options))
        return made[-1]

    yield installation
    for one in made:
        one.close()
        for name, process in one.processes.items():
            print(f"--- {name}\n{process.output}")


@pytest.fixture
def install(prepare):
    return lambda **options: prepare(**options).start()


@pytest.fixture
def embedded(install):
    return install()


@pytest.fixture
def cluster(install, postgres):
    return install(postgres=postgres)


@pytest.fixture(params=["embedded", "cluster"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_page():
    """Each page is another person's browser. A script error, a breach of the CSP or a request abroad fails the test."""
    faults = []
    with chromium() as browser:

        def opened(address, **options):
            page = browser.new_context(**options).new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
            own = ("http://127.0.0.1:", "data:", "blob:")
            page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
            page.goto(address)
            return page

        yield opened
    assert not faults
