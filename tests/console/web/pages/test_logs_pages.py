"""Searching, filtering and downloading output on the dashboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.logs import LINES, logged_run, move_outputs


@pytest.fixture
def run(rig):
    rig.create(id="other")
    rig.result("10%\r100% <b>line 25000</b>\n", code=1, job_id="other")
    rig.create()
    made = logged_run(rig)
    move_outputs(rig)
    return made


def test_the_runs_page_filters_by_job(site, run):
    def rows(query):
        return re.findall(r'<tr id="run-(\w+)"', site.owner.get(f"/runs?{query}").text)

    assert (rows("job=job"), rows("job=job&show=failed")) == ([run.id], [])
    assert len(rows("job=other&show=failed")) == 1
    mistyped = site.owner.get("/runs?job=othr")
    assert mistyped.status_code == 404 and "othr" in mistyped.text


def test_found_lines_and_progress_lines_are_shown_as_text(rig, site, run):
    found = site.owner.get("/runs?text=line+25000").text
    assert "stdout, line 25,000" in found and "100% &lt;b&gt;line 25000" in found
    assert "data-follow>100% &lt;b" in site.owner.get(f"/runs/{rig.runs('other')[0].id}").text


def test_the_download_has_every_line_with_its_time(site, run):
    text = site.owner.get(f"/runs/{run.id}/log").text
    assert re.subn(r"(?m)^[\d-]+T[\d:.]+\+00:00 stdout ", "", text) == (LINES, 50_000)


@pytest.mark.slow
def test_a_search_leads_to_the_line_on_its_runs_page(site, page, run):
    page.goto(site.link)
    page.goto(f"{site.url}/runs")
    page.get_by_label("Search the output").fill("line 25000")
    page.get_by_label("Job", exact=True).fill("job")
    page.keyboard.press("Enter")
    page.locator("#found").get_by_role("link", name="job").click()
    expect(page.locator("#found samp")).to_have_text("line 25000")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the log").click()
    assert started.value.suggested_filename == f"{run.id}.log"
