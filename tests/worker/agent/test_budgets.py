"""Budgets. Each scripted request uses 120 tokens."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import Call
from tests.support.rig import outcomes

PRICE = "price: {input: 1000, output: 0}"  # ten cents a request


@pytest.mark.parametrize(("budget", "words"), [(300, "300 tokens"), ("$0.25", "$0.25")])
def test_a_run_stops_at_its_own_budget(agent, model, budget, words):
    agent.configure(model=PRICE)
    agent.create(budget=budget)
    run = agent.run(Call("skills_list"))
    assert (run.status, run.reason, run.usage.requests) == (
        "failed",
        f"its budget of {words} a run is spent",
        3,
    )
    limits = [request.body.get("max_tokens") for request in model.requests]
    assert limits == ([300, 180, 60] if budget == 300 else [None] * 3)


def test_a_retry_does_not_renew_a_runs_budget(rig, agent, model):
    agent.configure("budget: {run_tokens: 200}")
    agent.create(retries=1, retry_delay=0)
    agent.run(Call("skills_list"))
    rig.tick()
    agent.runner.handle(rig.pop())
    assert [(run.status, run.attempt, run.usage.requests) for run in rig.runs()] == [("failed", 2, 2)]


@pytest.mark.parametrize("budget", [{"daily_tokens": 200}, {"daily_cost": "$0.20"}])
def test_a_spent_day_skips_runs_and_says_so_once_until_midnight(rig, agent, model, webhook, budget):
    agent.configure(model=PRICE)
    (rig.profile.scripts / "feed.sh").write_text("echo x | tee -a fed")
    agent.create(budget=budget, deliver=webhook.target, script="feed.sh")
    agent.create(id="other")
    runs = [agent.run("news") for _ in range(8)]
    assert rig.statuses() == ["succeeded"] * 2 + ["skipped:budget"] * 6
    assert outcomes(runs[-1]) == [("suppressed", "budget")]
    assert (
        webhook.texts()[2].startswith("Job job has spent its daily budget of") and len(webhook.texts()) == 3
    )
    assert ((rig.profile.workspace / "fed").read_text(), rig.job().state) == ("x\nx\n", "scheduled")
    assert agent.run(job_id="other").status == "succeeded"
    rig.wait(17 * 3600 - 1)
    assert agent.run().status == "skipped"
    rig.wait(1)
    assert agent.run().status == "succeeded"


@pytest.mark.parametrize("limit", ["daily_tokens: 300", "daily_cost: 0.25"])
def test_a_profiles_budget_holds_for_runs_that_start_together(rig, agent, model, webhook, limit):
    agent.configure(f"budget: {{{limit}}}", model=PRICE)
    for number in range(10):
        agent.create(id=f"j{number}", deliver=webhook.target, silent=True)
        rig.by_hand(f"j{number}")
    with ThreadPoolExecutor(10) as workers:
        results = list(workers.map(agent.runner.handle, rig.broker))
    rig.bridge()
    assert sorted(result.status for result in results) == ["skipped"] * 7 + ["succeeded"] * 3
    assert rig.store.dashboard_queries.spend_by_day("default", [rig.now.date()]) == [(360, 0.3)]
    assert [text.split(" has ")[0] for text in webhook.texts()] == ["Profile default"]


def test_a_cost_budget_without_a_price_says_that_it_does_not_hold(agent):
    agent.create(budget={"daily_cost": 1})
    assert "Set `model.price`" in agent.run("hi").notes[0]


def test_each_chat_and_each_one_shot_is_told_of_a_profiles_spent_budget(rig, agent, webhook):
    agent.configure("budget: {daily_tokens: 100}")
    for name in "ab":
        agent.create(id=name, deliver=f"webhook:{webhook.base}/{name}", silent=True)
    rig.create("in 1d", id="once", prompt="Once.", deliver=f"webhook:{webhook.base}/a")
    for job_id in ("a", "a", "a", "b", "once"):
        agent.run("news", job_id=job_id)
    assert (len(webhook.texts("/a")), len(webhook.texts("/b"))) == (2, 1)
    assert webhook.texts("/a")[1].endswith("wakeline cron run once")
