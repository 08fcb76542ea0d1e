"""What the pages say and do, without a browser."""

import pytest
from bs4 import BeautifulSoup
from redis import Redis

from console.web.pages import words
from tests.console.web.pages.scene import MODEL, charge, start_services
from tests.support.files import result_with_files
from wakeline.operations import jobs
from wakeline.store.keys import key


def get(site, path):
    answer = site.owner.get(path)
    assert answer.status_code == 200, answer.text
    return BeautifulSoup(answer.text, "html.parser")


def texts(site, path, selector):
    return [" ".join(found.get_text(" ").split()) for found in get(site, path).select(selector)]


def test_the_overview_names_each_problem_once(rig, site, webhook):
    rig.configure(MODEL + f"delivery: {{home: '{webhook.target}', group_alerts: 0}}")
    webhook.answer = lambda post: 404 if post.path == "/hook-gone" else 200
    rig.create(id="bad"), rig.create(id="seen"), rig.create(id="mended"), rig.create(id="far", queue="attic")
    rig.create(id="note", text="hello", deliver=f"{webhook.target}-gone")
    rig.create("event deploy", id="ending", until="in 20h")
    for job_id in ("bad", "seen", "mended"):
        rig.result(code=3, job_id=job_id, stderr="first\nthe cause\n")
    jobs.set_paused(rig.context, "seen", True)
    rig.result(job_id="mended"), rig.result("hello", job_id="note")
    rig.by_hand("far")
    start_services(rig, id="gone", seat="two")
    rig.wait(60)
    start_services(rig)

    found = [text for text in texts(site, "/", "#problems li") if not text.startswith("Redis can lose")]
    starts = [
        "bad failed Exit code 3 the cause",
        "1 message could not be delivered",
        "Worker gone is missing",
    ]
    starts.insert(2, "Runs that cannot start: 1 No worker serves queue attic")
    starts.append("ending expires in 20h")
    assert len(found) == len(starts) and all(map(str.startswith, found, starts)), found
    assert texts(site, "/", "#passed .lead") == ["mended", "seen"]
    assert texts(site, "/", "#tiles b")[:2] == ["5", "3"]
    assert texts(site, "/runs?show=failed", ".lead") == ["mended", "seen", "bad"]

    site.owner.post("/jobs/ending/renew")
    webhook.answer = lambda post: 200
    site.owner.post(get(site, "/outbox").select_one("#dead form")["action"])
    rig.bridge()
    assert webhook.texts("/hook-gone") == ["hello"]
    assert not [text for text in texts(site, "/", "#problems li") if "expires" in text or "delivered" in text]


def test_a_cancelled_rerun_leaves_a_job_failing(rig, site):
    rig.create("every 9d")
    failed = rig.result(code=3, stderr="the cause")
    rig.by_hand()
    rig.finish(rig.claim(), status="cancelled")
    start_services(rig)
    ((_, text),) = problems(site)
    assert text.startswith("job failed Exit code 3 the cause") and rig.job().last_run_id == failed.id
    rig.result()
    assert problems(site) == []


def test_dead_messages_are_dropped_or_all_retried_in_order(rig, site, webhook):
    webhook.answer = lambda post: 404
    rig.create(deliver=webhook.target, silent=False)
    for text in ("one", "two", "three"):
        rig.result(text, after=60)
    assert texts(site, "/outbox", "#dead pre") == ["three", "two", "one"]
    site.owner.post(get(site, "/outbox").select_one(".confirm form")["action"])
    webhook.answer = lambda post: 200
    site.owner.post("/outbox/retry")
    rig.bridge(60)
    assert webhook.texts() == ["one", "two"]


def test_a_job_that_paused_itself_and_a_blind_watcher_are_problems(rig, site):
    rig.create(id="tired", pause_after=1)
    rig.result(code=1, job_id="tired")
    rig.create(f"file {rig.profile.workspace}/app.log", id="blind")
    rig.store.watchers.set_trouble(*rig.store.watchers.of_queues(["default"]), "no such folder")
    start_services(rig)
    found = [text for text in texts(site, "/", "#problems li") if "tired" in text or "blind" in text]
    assert len(found) == 2 and found[1].startswith("tired is paused")
    assert found[0].startswith("Watcher blind cannot check: no such folder.")


def problems(site):
    found = [
        (item["class"][0], " ".join(item.get_text(" ").split()))
        for item in get(site, "/").select("#problems li")
    ]
    return [
        (tone, text) for tone, text in found if not text.startswith(("Redis can lose", "There is no home"))
    ]


def test_all_is_not_well_while_a_run_waits_long_for_a_working_worker(rig, site):
    rig.create("every 9d")
    rig.by_hand()
    rig.wait(9 * 60)
    start_services(rig)
    assert problems(site) == []
    rig.wait(2 * 60)
    start_services(rig)
    ((_, text),) = problems(site)
    assert text.startswith("Job job was due at 2091-01-01 07:00 and has not started.") and text.endswith(
        "11m ago"
    )
    rig.finish(rig.claim(), status="skipped", reason="budget")
    ((_, text),) = problems(site)
    assert text.startswith("job was skipped A budget was spent")


def test_a_finding_that_a_repair_mends_has_a_button_and_a_metric(rig, site):
    rig.create()
    rig.redis.zrem(key("due"), "default/job")
    start_services(rig)
    gauge = 'wakeline_findings{kind="trigger",profile="default"}'
    assert f"{gauge} 1.0" in site.owner.get("/metrics").text
    (form,) = get(site, "/").select("#problems form")
    assert site.owner.post(form["action"]).status_code == 303
    assert problems(site) == [] and f"{gauge} 0.0" in site.owner.get("/metrics").text


@pytest.mark.parametrize("harm", [lambda redis, name: redis.hset(name, "job", "{}"), Redis.delete])
def test_a_job_that_cannot_be_read_spoils_no_page(rig, site, harm):
    rig.create(id="good"), rig.create(id="bad")
    harm(rig.redis, key("job", "default", "bad"))
    start_services(rig)
    assert [text.split(",")[0] for _, text in problems(site)] == ["Job bad cannot be read"]
    assert texts(site, "/jobs", ".lead")[0].startswith("good")
    assert [job["id"] for job in site.owner.get("/api/v1/jobs").json()] == ["good"]


def test_an_unchecked_watcher_and_a_full_disk_are_grave_and_told_once(rig, site, monkeypatch):
    rig.create("command date", queue="attic")
    start_services(rig)
    assert "no worker" in texts(site, "/wakes", "#job-job")[0]
    assert texts(site, "/workers", "#queues tr")[1] == "attic 0 none"
    assert texts(site, "/jobs/job", "main .note")[0].startswith("No worker serves queue attic")
    monkeypatch.setattr("wakeline.common.disk._LEAST_FREE", 2**70)
    (one, disk), (other, watcher) = problems(site)
    assert (
        one == other == "bad" and watcher.startswith("Watchers that nobody checks: 1") and "is full" in disk
    )
    assert 'wakeline_queue_workers{queue="attic"} 0.0' in site.owner.get("/metrics").text


def test_a_worker_shows_its_troubles(rig, site):
    start_services(rig, troubles=["Docker does not answer."])
    assert texts(site, "/workers", "#workers .wrong") == ["Docker does not answer."]


@pytest.mark.parametrize("until", ["in 340d", "never"])
def test_renewing_does_not_shorten_a_life(rig, site, until):
    before = rig.create("event deploy", until=until).job
    assert site.owner.post("/jobs/job/renew").status_code == 303
    assert rig.job().job == before


def test_the_overview_tells_of_other_profiles(rig, site):
    rig.home.profile("work").make_folders()
    rig.create()
    rig.result(code=1)
    assert "Profile default has 1 failing job" in texts(site, "/?profile=work&self=", "#problems a")
    assert (
        get(site, "/?profile=work").find("a", string="Profile default has 1 failing job")["href"]
        == "/?profile=default"
    )


def test_a_job_of_an_mcp_client_names_its_maker_with_no_dead_link(rig, site):
    rig.create(made_by="mcp-client")
    page = get(site, "/jobs/job?self=")
    assert "an MCP client" in page.text and not page.select("a[href*=mcp-client]")


def test_the_timeline_shows_a_day_each_way(rig, site):
    rig.create("every 6h", repeat=7)
    for code in (0, 0, 1, 0, 0):
        rig.tick(6 * 3600)
        rig.finish(rig.claim(), code=code)
    rig.wait(3600)
    marks = get(site, "/").select("#lane-job .mark")
    assert [mark["class"][1] for mark in marks] == [
        "succeeded",
        "failed",
        *["succeeded"] * 2,
        *["coming"] * 2,
    ]
    assert [round(float(mark["x1"][:-1])) for mark in marks] == [11, 23, 36, 48, 61, 73]


def test_jobs_are_searched_and_paged(rig, site):
    for number in range(52):
        rig.create(id=f"j{number:02}")
    rig.create(id="odd", name="Größe", command='echo "Needle"', env={"KEY": "hidden"})
    assert texts(site, "/jobs?page=2", ".lead a") == ["j49", "j50", "j51"]
    assert texts(site, "/jobs?page=99", ".pager > span")[0] == "51–53 of 53"
    assert len(texts(site, "/jobs?page=-x", ".lead a")) == 50
    for text, found in {"GRÖSSE": 1, '"needle"': 1, "j5": 2, "hidden": 0, "schedule": 0, "%25[": 0}.items():
        assert len(texts(site, f"/jobs?q={text}", ".lead a")) == found, text
    assert "hidden" not in get(site, "/jobs/odd").main.text


def test_spend_adds_up_by_day_and_job(rig, site):
    rig.configure(MODEL)
    rig.create("every 99d", id="a", prompt="Hi"), rig.create("every 99d", id="b", prompt="Hi")
    for job_id, tokens, cost, days in (("a", 1000, 0.5, 0), ("a", 2000, 1, 8), ("b", 400, 2, 0)):
        rig.wait(days * 86400)
        rig.by_hand(job_id)
        charge(rig, run := rig.claim(), tokens, cost)
        rig.finish(run, "Hello")
    jobs.remove_job(rig.context, "b")
    assert texts(site, "/spend", "#by-job td") == [
        "b prompt, removed",
        "400",
        "$2.00",
        "a prompt",
        "3,000",
        "$1.50",
    ]
    assert texts(site, "/spend", "#by-day td")[:3] == ["Tue 09 Jan", "2,400", "$3.00"]
    assert texts(site, "/spend", "#by-model td") == ["small", "3,400", "$3.50"]
    assert texts(site, "/spend?month=last", "h2") == ["No tokens used in December 2090"]
    assert texts(site, "/jobs", "td.figure") == ["$1.50 3k tokens"]
    assert texts(site, "/jobs/b", "h1") == ["b removed"]


def test_a_chat_is_turned_off_and_the_ledger_says_so(rig, site, webhook):
    rig.configure(MODEL)
    rig.create(note="Look", deliver=webhook.target)
    site.owner.post(get(site, "/wakes").select_one("#chats form")["action"])
    rig.tick(3600)
    assert rig.claim() is None
    assert "wakes were off in its chat" in texts(site, "/wakes", "#ledger tbody tr")[0]


def test_a_page_keeps_its_profile_when_another_tab_switches(rig, site):
    rig.home.profile("work").make_folders()
    rig.create()
    pause = get(site, "/jobs").select_one("#job-job form")["action"]
    assert "No jobs yet" in get(site, "/jobs?profile=work").text
    assert "No jobs yet" in get(site, "/jobs").text
    site.owner.post(pause)
    assert rig.job().state == "paused"
    assert "Did you mean" in site.owner.get("/jobs?profile=wrok").text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.0123, "12ms"), (0.9999, "1s"), (2.55, "2.5s"), (59.7, "1m"), (3601, "1h"), (90000, "1d 1h")],
)
def test_spans(seconds, text):
    assert words.span(seconds) == text


def test_the_outbox_names_the_files_of_a_message(rig, site, webhook):
    rig.configure("delivery: {digest: ['08:00']}")
    rig.create(deliver=webhook.target, silent=False, digest=True)
    result_with_files(rig, {"chart.png": b"a"})
    assert "Files: chart.png" in site.owner.get("/outbox").text
