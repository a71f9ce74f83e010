"""Debian's Chromium, kept from calling home."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.processes import need

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)) as browser,
    ):
        yield browser
