"""Muting a job on its page."""

from playwright.sync_api import expect


def test_a_job_is_muted_and_unmuted_on_its_page(rig, site, page):
    rig.create()
    page.goto(site.link)
    page.goto(f"{site.url}/jobs/job")
    page.get_by_role("button", name="Mute for a day").click()
    expect(page.get_by_text("Its alerts are muted until")).to_be_visible()
    assert "muted until" in site.owner.get("/jobs").text
    page.get_by_role("button", name="Unmute").click()
    expect(page.get_by_role("button", name="Mute for a day")).to_be_visible()
    assert rig.job().muted_until is None
