import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from console.web.access import WebAccess
from console.web.server import WebServer
from tests.support.clients import patient_client

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


def chromium():
    mac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome", mac))), None
    )
    if found is None and os.environ.get("CI", "").lower() == "true":
        pytest.fail("Browser tests must run in CI, and chromium is not installed.", pytrace=False)
    return found or pytest.skip("Browser tests need chromium.")


# Not for the session: Playwright keeps an event loop running in this thread, which other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    program = chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a broken content policy, or a request to another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url)
    )
    yield page
    context.close()
    assert faults == []


class Site:
    """The real server, on the rig's store and clock."""

    def __init__(self, home):
        self.server = WebServer(home, port=0)
        self.server.start()
        self.url, self.access = self.server.url, WebAccess(home)
        self.link = self.access.login_link(self.url)
        self.stranger = patient_client(self.url)
        self.owner = patient_client(self.url, {"Accept": "text/html"})
        self.owner.get(self.link)

    def close(self):
        self.stranger.close()
        self.owner.close()
        self.server.close()


@pytest.fixture
def site(rig):
    made = Site(rig.home)
    yield made
    made.close()
