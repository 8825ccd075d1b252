"""Pages in real Chromium. Any test may ask for `page`, or for `chromium` to make its own."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

from tests.conftest import need

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# While Playwright lives, its event loop runs in this thread, where other modules need to start their own.
@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("THALWEG_TEST_CHROMIUM") or shutil.which("chromium")
    need(path, "chromium on PATH (or THALWEG_TEST_CHROMIUM)")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_OFFLINE, "--disable-gpu"])


@pytest.fixture
def page(chromium):
    """A new profile's page. An uncaught error or a request for another host fails the test."""
    faults = []

    def check(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(f"asked for {request.url}")

    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("request", check)
        context.on("weberror", lambda raised: faults.append(str(raised.error)))
        yield context.new_page()
    assert not faults
