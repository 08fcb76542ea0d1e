"""The dashboard and the API under WAKELINE_BASE_PATH."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from console.web.access import Visitor
from console.web.address import base_path
from tests.support.nginx import nginx
from tests.support.paths import ROOT
from wakeline.common.errors import BadInput
from wakeline.operations.hooks import hook_address


@pytest.fixture(autouse=True)
def _under_a_path(monkeypatch):
    monkeypatch.setenv("WAKELINE_BASE_PATH", "/wakeline")


@pytest.mark.parametrize(
    ("text", "path"), [("", ""), ("/", ""), ("wakeline", "/wakeline"), (" /tools/v1.2/ ", "/tools/v1.2")]
)
def test_the_path_is_read_with_or_without_slashes(monkeypatch, text, path):
    monkeypatch.setenv("WAKELINE_BASE_PATH", text)
    assert base_path() == path


@pytest.mark.parametrize("text", ["https://nas.lan/wakeline", "/a b", "/a/../b", "/a?b", "/a//b", '/a"'])
def test_what_is_no_path_is_refused(monkeypatch, text):
    monkeypatch.setenv("WAKELINE_BASE_PATH", text)
    with pytest.raises(BadInput, match="WAKELINE_BASE_PATH"):
        base_path()


def test_no_link_or_redirect_leaves_the_path(rig, site):
    rig.create(tags="nas")
    run = rig.result("hello", code=1)
    pages = [
        "",
        "jobs",
        "jobs/",
        "jobs/job",
        "jobs/job/edit",
        "jobs/job/changes",
        "new",
        "runs",
        f"runs/{run.id}",
    ]
    for path in [*pages, "wakes", "outbox", "workers", "spend", "removed-jobs", "jobs/missing"]:
        links = re.findall(r' (?:href|src|action|data-preview)="([^"#]+)"', site.owner.get(f"/{path}").text)
        assert links and [link for link in links if not link.startswith("/wakeline/")] == [], path
    asked = site.stranger.get("/jobs", headers={"Accept": "text/html"})
    assert asked.headers["location"] == "/wakeline/login?next=%2Fwakeline%2Fjobs"
    assert site.owner.get("/login?next=/elsewhere").headers["location"] == "/wakeline/"

    rig.create(id="second")
    following = site.owner.get("/api/v1/jobs?limit=1").headers["link"]
    assert following.startswith("</wakeline/api/v1/jobs?")
    assert site.stranger.get(site.url.removesuffix("/wakeline") + "/healthz").json()["redis"]
    assert site.stranger.get("/api/v1/jobs").status_code == 401


def documented_location(site, strips):
    manual = (ROOT / "docs/how-to/open-the-dashboard-remotely.md").read_text()
    (block,) = re.findall(r"```nginx\n(.+?)```", manual, re.S)
    return block.replace("127.0.0.1:8750", urlsplit(site.url).netloc + "/" * strips)


@pytest.mark.slow
@pytest.mark.parametrize("strips", [False, True], ids=["as documented", "with the path stripped"])
def test_a_browser_behind_nginx(rig, site, page, tmp_path, strips):
    rig.create(name="Backup", tags="nas")
    rig.create(id="other")
    with nginx(tmp_path, documented_location(site, strips)) as proxy:
        base, answers = f"{proxy}/wakeline", []
        page.on("response", lambda response: answers.append((response.url, response.status)))
        page.goto(f"{base}/jobs")
        page.get_by_label("Link or token").fill(site.access.token)
        page.get_by_role("button", name="Log in").click()
        expect(page).to_have_url(f"{base}/jobs")
        assert {cookie["path"] for cookie in page.context.cookies()} == {"/wakeline"}

        page.get_by_role("link", name="#nas").click()
        expect(page.locator("#job-other")).to_have_count(0)
        page.get_by_role("button", name="Pause: Backup").click()
        expect(page.locator("#flash")).to_have_text("Backup is paused.")
        rig.create(id="later", tags="nas")
        expect(page.locator("#job-later")).to_be_visible()  # the page updates itself

        page.get_by_role("link", name="New job").click()
        page.locator("#schedule").fill("every 2h")
        expect(page.locator("#preview")).to_contain_text("2091")
        page.get_by_role("button", name="Log out").click()
        expect(page).to_have_url(f"{base}/login")
        assert page.context.cookies() == []

        wall, _ = site.access.scoped_tokens.create("wall", "read")
        page.goto(site.access.login_link(base, Visitor(wall)))
        page.get_by_role("link", name="Jobs", exact=True).click()
        expect(page.locator("#job-later")).to_be_visible()
        expect(page.locator("main").get_by_role("button")).to_have_count(0)
        expect(page.get_by_role("link", name="New job")).to_have_count(0)
        site.access.scoped_tokens.revoke("wall")
        expect(page.get_by_label("Link or token")).to_be_visible()
        assert [(url, status) for url, status in answers if status >= 400 or not url.startswith(base)] == []


def test_a_hook_is_under_the_path_too(rig, site):
    job = rig.create("hook").job
    address = hook_address(rig.context, job)
    assert address.url == site.url + address.path
    for url in (address.url, address.url.replace("/wakeline/", "/")):  # a proxy may take the path off
        assert site.stranger.post(url).status_code == 202
    for setting in ("https://nas.lan", "https://nas.lan/wakeline/"):
        rig.configure(f"dashboard: {{url: '{setting}'}}")
        assert hook_address(rig.context, job).url == f"https://nas.lan/wakeline{address.path}"
