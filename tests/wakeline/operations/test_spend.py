"""The report of a month's spend, in the API and in chats too. Each scripted request uses 120 tokens."""

import pytest

from tests.console.web.pages.scene import MODEL, charge
from tests.support.api import answer, api_client, error_of
from tests.support.model import Call
from tests.support.paths import TESTS
from wakeline.common.errors import BadInput
from wakeline.model.runs import Usage
from wakeline.operations import backups, jobs
from wakeline.operations.spend import read_spend
from wakeline.store.archive import read_archive
from wakeline.store.attempts import Lease
from wakeline.store.dump import load_dump, read_dump
from wakeline.store.keys import key

PRICE = "price: {input: 1000, output: 0}"  # ten cents a request
DAY = 86400


def spend(rig, job_id, tokens, cost, model="small"):
    if rig.store.jobs.get("default", job_id) is None:
        rig.configure(MODEL)
        rig.create("every 999d", id=job_id, name=f"The {job_id}", prompt="Hi")
    rig.by_hand(job_id)
    charge(rig, run := rig.claim(rig.pop(-1)), tokens, cost, model)
    rig.finish(run, "Hello")


def test_an_unknown_price_is_not_shown_as_zero(rig):
    spend(rig, "paid", 100, 1.5, "a:tokens")
    spend(rig, "paid", 200, None, "odd")
    spend(rig, "odd", 300, None, "odd")
    spend(rig, "free", 400, 0, "local")
    report = read_spend(rig.context)
    assert report.headline == "January 2091: 1,000 tokens, $1.50 + unknown."
    assert [(job.id, job.cost_words) for job in report.jobs] == [
        ("paid", "$1.50 + unknown"),
        ("free", "$0.00"),
        ("odd", "unknown"),
    ]
    assert [(row.model, row.tokens, row.cost) for row in report.models] == [
        ("a:tokens", 100, 1.5),
        ("odd", 500, None),
        ("local", 400, 0),
    ]
    assert report.price_warning.startswith("The price of 500 tokens is unknown")


def test_chats_wakes_and_second_tries_after_verify_are_counted(rig, agent, model, say):
    agent.configure(model=PRICE)
    agent.create(verify="false")
    assert agent.run("done").usage.requests == 2
    model.script(Call("pulse", {"action": "create", "when": "in 1h", "note": "Look."}), "I will.")
    say("Look later")
    (wake,) = (stored.job for stored in jobs.list_jobs(rig.context) if stored.job.traits.is_wake)
    rig.wait(600)  # a wake waits while the person is still writing
    agent.run("[SILENT]", job_id=wake.id)
    report = read_spend(rig.context)
    rows = {job.kind: job for job in report.jobs}
    assert {kind: job.cost for kind, job in rows.items()} == {"prompt": 0.2, "chat": 0.2, "wake": 0.1}
    assert (rows["wake"].made_by, rows["chat"].removed) == (rows["chat"].id, False)
    assert report.total.tokens == 120 * len(model.requests)

    assert f"{wake.name}: 120 tokens, $0.10" in say("/spend")
    elsewhere = say("/spend", "/other")
    assert "a wake of another chat: 120 tokens" in elsewhere
    assert "Look" not in elsewhere and "webhook" not in elsewhere


def test_a_removed_job_is_named_a_year_later_and_after_a_restore(rig):
    spend(rig, "gone", 100, 2)
    jobs.remove_job(rig.context, "gone")
    rig.redis.delete(*rig.redis.keys(key("run", "default", "*")))
    dump = read_dump(rig.store.connection)
    rig.redis.flushall()
    load_dump(rig.store.connection, dump)
    rig.wait(395 * DAY)
    (job,) = read_spend(rig.context, "2091-01").jobs
    assert (job.name, job.kind_words, job.cost) == ("The gone", "prompt, removed", 2)
    assert 397 * DAY < rig.redis.ttl(key("spend", "default", "2091-01")) <= 400 * DAY


def test_a_month_has_only_so_many_rows_and_still_adds_up(rig):
    rig.create()
    rig.by_hand()
    run = rig.claim()
    for number in range(1, 1011):
        usage, job = (
            Usage(model=f"m{number}", requests=number),
            run.job.model_copy(update={"id": f"j{number}"}),
        )
        rig.store.spend.charge(Lease.of(run), "job", rig.now.date(), (1, 1), 0.01, usage, "model", job)
    report = read_spend(rig.context)
    assert (len(report.models), report.models[0].model, report.models[0].tokens) == (101, None, 1820)
    assert (len(report.jobs), report.jobs[0].id, report.jobs[0].tokens) == (1001, "job", 20)


@pytest.mark.parametrize(
    ("text", "month"),
    [
        (None, "2091-01"),
        ("last month", "2090-12"),
        ("JAN", "2091-01"),
        ("March", "2090-03"),
        ("2090-01", "2090-01"),
    ],
)
def test_a_month_is_read(rig, text, month):
    assert read_spend(rig.context, text).month == month


@pytest.mark.parametrize("text", ["2091-02", "2089-12", "2090-13", "3", "soon"])
def test_another_month_is_refused_with_those_that_are_kept(rig, text):
    with pytest.raises(BadInput, match="from 2090-01 to 2091-01"):
        read_spend(rig.context, text)


def test_the_api_has_the_report(rig):
    spend(rig, "odd", 300, None)
    rig.wait(31 * DAY)
    with api_client(rig) as api:
        assert answer(api.get("/spend"))["jobs"] == []
        total = answer(api.get("/spend?month=last"))["total"]
        assert total == {"tokens": 300, "cost": None, "unpriced_tokens": 300}
        assert error_of(api.get("/spend?month=x"), 422)["field"] == "month"


def test_a_chat_asks_for_another_month(say):
    assert say("/spend last") == "December 2090: no model was asked."
    assert "'soon' is not a month" in say("/spend soon")


def test_a_word_that_is_close_to_spend_still_goes_to_the_agent(model, say):
    model.script("Sent.")
    assert say("/send the report") == "Sent."


def test_the_days_that_the_first_release_stored_count_towards_their_month(rig):
    backup = TESTS / "stored/format-1.tar.gz"
    rig.wait((read_archive(backup).at - rig.now).total_seconds())
    backups.restore_backup(rig.home, rig.url, backup, force=False)
    report = read_spend(rig.context)
    assert [(job.id, job.tokens, job.cost) for job in report.jobs] == [("prompt", 120, 0.5)]
    assert [(row.name, row.cost) for row in report.models] == [("(not recorded)", 0.5)]
    assert rig.redis.ttl(key("spend", "default", report.month)) > 0
