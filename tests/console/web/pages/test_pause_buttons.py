"""Pauses that end, through the dashboard's buttons. The rig starts at 07:00."""

from datetime import timedelta

from playwright.sync_api import expect


def test_the_buttons_pause_one_job_and_all_jobs(rig, site, page):
    rig.create(active_hours="6-22")
    rig.create(id="other")
    page.goto(site.link)
    page.goto(f"{site.url}/jobs/job")
    expect(page.get_by_text("06:00-22:00")).to_be_visible()
    page.get_by_role("button", name="Pause until…").click()
    page.get_by_label("Pause it until when?").fill("2h")
    page.get_by_role("button", name="Start the pause").click()
    expect(page.get_by_text("and then resumes by itself")).to_be_visible()

    page.goto(f"{site.url}/jobs")
    page.get_by_role("button", name="Pause all…").click()
    page.get_by_role("button", name="Start the pause").click()
    page.get_by_role("button", name="Resume all").click()
    expect(page.get_by_text("Resumed 1 job.")).to_be_visible()
    assert (rig.job().paused_until, rig.job("other").state) == (rig.now + timedelta(hours=2), "scheduled")
