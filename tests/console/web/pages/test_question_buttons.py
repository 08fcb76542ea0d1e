"""Answering a run's question on its page, and a job's `approval` in the form."""

import pytest
from playwright.sync_api import expect

from console.web.pages.job_form import entry_from, fingerprints, values_of
from tests.support.chatting import work
from tests.support.model import Call
from wakeline.operations import jobs, questions


def test_the_overview_leads_to_a_question_whose_approval_can_be_withdrawn(rig, agent, site, page):
    rig.create(approval=True, command="echo '<b>x</b>'")
    agent.run()
    page.goto(site.link)
    page.get_by_text("job waits for your answer").click()
    expect(page.locator(".question pre")).to_have_text("echo '<b>x</b>'")
    page.get_by_role("button", name="Always for this job").click()
    expect(page.get_by_text("Approved, also for later runs.")).to_be_visible()
    page.goto(f"{site.url}/jobs/job")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("Withdrawn: job may start.")).to_be_visible()
    assert questions.standing_approvals(rig.context) == []


def test_the_agents_question_takes_a_choice_or_other_words(rig, agent, model, site, page):
    agent.create(may_ask=True)
    asks = [Call("ask", {"question": "Which?", "choices": ['"A" <b>']}), Call("ask", {"question": "Why?"})]
    run = agent.run(*asks, "Fine.")
    page.goto(site.link)
    page.goto(f"{site.url}/runs/{run.id}")
    page.get_by_role("button", name='"A" <b>').click()
    expect(page.get_by_text("goes on with your answer")).to_be_visible()
    work(rig, agent)
    page.reload()
    page.get_by_label("Your answer").fill("Because.")
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.get_by_text("goes on with your answer: Because.")).to_be_visible()
    work(rig, agent)
    assert model.results == ['The owner answers: "A" <b>', "The owner answers: Because."]


def test_a_chats_turn_offers_always_for_that_chat(rig, agent, model, say, site):
    agent.configure("agent: {require_approval: [terminal]}")
    model.script(Call("terminal", {"command": "ls"}))
    say("Look.")
    (run,) = questions.waiting_runs(rig.context)
    assert "Always in this chat" in site.owner.get(f"/runs/{run.id}").text


@pytest.mark.parametrize(("approval", "shown"), [(True, "true"), ("Restart it?", "Restart it?")])
def test_approval_survives_an_edit_in_the_form(rig, approval, shown):
    old = rig.create(approval=approval).job
    values = values_of(old)
    assert values["approval"] == shown
    form = values | fingerprints(values) | {"name": "renamed"}
    assert jobs.update_job(rig.context, "job", entry_from(form, old)).job.approval == approval
