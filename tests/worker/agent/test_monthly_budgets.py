"""Monthly budgets. Each scripted request uses 120 tokens, and the rig starts at 07:00 UTC on 1 January."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import Call
from wakeline.model.capabilities import needs_of, own_capabilities
from wakeline.operations import jobs
from wakeline.operations.status import read_status

PRICE = "price: {input: 1000, output: 0}"  # ten cents a request
DAY = 86400


def budget_warnings(rig):
    return [text for text in read_status(rig.context).warnings if "budget of" in text]


@pytest.mark.parametrize(
    ("budget", "words"), [({"monthly_tokens": 600}, "600 tokens"), ({"monthly_cost": "$0.50"}, "$0.50")]
)
def test_a_month_warns_once_and_then_skips_until_the_next(rig, agent, webhook, budget, words):
    agent.configure(model=PRICE)
    agent.create(budget=budget, deliver=webhook.target, silent=True)
    told = []
    for _ in range(8):
        agent.run("news")
        told.append(len(webhook.texts()))
        rig.wait(3 * DAY)
    assert rig.statuses() == ["succeeded"] * 5 + ["skipped:budget"] * 3
    assert told == [0, 0, 0, 1, 1, 2, 2, 2]
    warning, spent = webhook.texts()
    assert warning.startswith(f"Job job has passed 80% of its monthly budget of {words}.")
    assert spent == f"Job job has spent its monthly budget of {words}. It is skipped until 1 February."
    rig.wait(7 * DAY)
    assert [agent.run().status for _ in range(4)] == ["succeeded"] * 4
    assert "until 1 March" in webhook.texts()[2]


def test_the_month_ends_in_the_profiles_zone(rig, agent):
    agent.create(budget={"monthly_tokens": 100})
    settings = rig.profile.config_file
    settings.write_text(settings.read_text().replace("UTC", "Asia/Tokyo"))
    agent.run("news")
    rig.wait(30 * DAY + 8 * 3600 - 1)
    assert agent.run().status == "skipped"
    rig.wait(1)
    assert agent.run().status == "succeeded"


def test_many_workers_send_one_warning_and_keep_to_the_limit(rig, agent, webhook):
    agent.configure("budget: {monthly_cost: 1}", model=PRICE)
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home\n")
    for number in range(12):
        agent.create(id=f"j{number}", deliver=f"webhook:{webhook.base}/{number}", silent=True)
        rig.by_hand(f"j{number}")
    with ThreadPoolExecutor(12) as workers:
        results = list(workers.map(agent.runner.handle, rig.broker))
    rig.bridge()
    assert sorted(result.status for result in results) == ["skipped"] * 2 + ["succeeded"] * 10
    assert [text[:30] for text in webhook.texts("/home")] == ["Profile default has passed 80%"]
    assert not any("80%" in text for number in range(12) for text in webhook.texts(f"/{number}"))


def test_without_a_home_channel_the_profiles_warning_goes_to_the_jobs_chat(agent, webhook):
    agent.configure("budget: {monthly_tokens: 150}")
    agent.create(deliver=webhook.target, silent=True)
    agent.run("news")
    assert [text[:30] for text in webhook.texts()] == ["Profile default has passed 80%"]


def test_the_profiles_warning_finds_a_chat_when_the_running_job_has_none(rig, agent, webhook):
    agent.configure("budget: {monthly_tokens: 150}")
    rig.create(id="command", deliver=f"webhook:{webhook.base}/command")
    agent.create()
    agent.create(id="first", deliver=webhook.target)
    agent.create(id="second", deliver=f"webhook:{webhook.base}/second")
    agent.run("news")
    assert [(post.path, post.body["text"][:30]) for post in webhook.posts] == [
        ("/hook", "Profile default has passed 80%")
    ]


def test_a_raised_budget_holds_at_once_and_warns_anew(rig, agent, webhook):
    agent.create(budget={"monthly_tokens": 100}, deliver=webhook.target, silent=True)
    agent.run("news")
    jobs.update_job(rig.context, "job", {"budget": {"monthly_tokens": 400}})
    assert (agent.run().status, len(webhook.texts())) == ("succeeded", 1)
    agent.run()
    assert "80% of its monthly budget of 400 tokens" in webhook.texts()[1]


def test_a_spent_month_is_named_before_a_spent_day(agent):
    agent.configure("budget: {daily_tokens: 100}")
    agent.create(budget={"monthly_tokens": 100})
    agent.run("news")
    assert agent.run().notes[0].endswith("until 1 February.")


def test_a_chat_is_told_why_it_gets_no_reply_and_can_still_ask(agent, model, say):
    agent.configure("budget: {monthly_tokens: 100}")
    model.script("Hello.")
    assert "has passed 80%" in say("Hi")
    assert "has spent its monthly budget of 100 tokens" in say("Hi again")
    assert "asks no model until 1 February" in say("/spend")


def test_status_warns_from_80_percent_until_the_month_ends(rig, agent):
    agent.create(budget={"monthly_tokens": 300})
    agent.run("news")
    assert budget_warnings(rig) == []
    agent.run()
    assert budget_warnings(rig) == [
        "Job job has used 80% of its monthly budget of 300 tokens. See `wakeline spend`."
    ]
    agent.run()
    assert "asks no model until 1 February" in budget_warnings(rig)[0]
    rig.wait(31 * DAY)
    assert budget_warnings(rig) == []


def test_status_warns_of_a_budget_of_nothing(rig, agent):
    agent.create(budget={"monthly_cost": 0})
    assert agent.run().status == "skipped"
    assert "has spent its monthly budget of $0.00" in budget_warnings(rig)[0]


def test_the_auditor_names_the_budget_when_a_job_falls_behind(rig, agent):
    rig.create("every 1d", prompt="Report.", budget={"monthly_cost": 0}, expect_every="2d")
    rig.wait(3 * DAY)
    agent.run()
    (finding,) = (finding for finding in read_status(rig.context).findings if finding.kind == "no_success")
    assert finding.text.endswith("because a budget was spent. See `wakeline spend`.")


def test_an_agent_cannot_raise_or_escape_a_monthly_budget(rig, agent, model):
    agent.configure("agent: {manage_jobs: true}")
    agent.create(budget={"monthly_tokens": 600})
    create = {"action": "create", "schedule": "every 1d", "prompt": "Hi"}
    more = {"budget": {"monthly_tokens": "9m"}}
    run = agent.run(
        Call("cronjob", create | more),
        Call("cronjob", {"action": "update", "job_id": "job"} | more),
        Call("cronjob", create | {"name": "made"}),
        "done",
    )
    assert [call.ok for call in run.tool_calls] == [False, False, True]
    made = jobs.find_job(rig.context, "made").job.id
    jobs.remove_job(rig.context, "job")
    assert [agent.run("hi", job_id=made).status for _ in range(2)] == ["succeeded", "skipped"]
    assert budget_warnings(rig)[0].startswith("Job made has spent")


def test_a_monthly_cost_without_a_price_says_that_it_does_not_hold(agent):
    agent.create(budget={"monthly_cost": 1})
    assert "Set `model.price`" in agent.run("hi").notes[0]


def test_only_a_monthly_budget_needs_a_newer_worker(rig, agent):
    agent.create(budget={"daily_cost": 1, "monthly_cost": 5})
    assert needs_of(rig.job().job) == ["budget.monthly_cost"]
    assert "budget.monthly_cost" in own_capabilities()
