"""The page of a job's changes, and its buttons."""

import pytest
from playwright.sync_api import expect

from wakeline.operations import jobs


def test_the_page_shows_a_jobs_text_as_text_and_a_second_click_undoes_nothing(rig, site):
    rig.create()
    for command in ("date", "echo '<b>bold</b>'"):
        jobs.update_job(rig.context, "job", {"command": command})
    html = site.owner.get("/jobs/job/changes").text
    assert "&lt;b&gt;bold" in html and "<b>bold" not in html
    assert 'action="/jobs/job/undo?latest=3"' in html
    for _ in range(2):
        site.owner.post("/jobs/job/undo?latest=3", headers={"Origin": site.url})
    assert rig.job().job.command == "date"
    assert "Restored by the dashboard" in site.owner.get("/jobs/job/changes").text


@pytest.mark.slow
def test_the_buttons_bring_a_removed_job_back(rig, site, page):
    rig.create(name="Disk check")
    jobs.update_job(rig.context, "job", {"retries": 2})
    jobs.remove_job(rig.context, "job")
    page.goto(site.link)
    page.goto(f"{site.url}/jobs")
    page.get_by_role("link", name="Removed jobs").click()
    page.get_by_role("link", name="Disk check").click()
    page.get_by_role("button", name="Bring it back").click()
    page.get_by_role("button", name="Undo: change 2").click()
    expect(page.get_by_text("is back to before change 2")).to_be_visible()
    assert rig.job().job.retries == 0
