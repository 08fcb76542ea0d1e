"""The digest. The rig's clock starts on a Monday at 07:00."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from console import try_words
from console.cli.run_view import with_hold_times
from gateway_bridge.deciding.reader import EventReader
from gateway_bridge.text import to_html
from tests.support.files import result_with_files
from tests.support.rig import outcomes
from wakeline.common.errors import BadInput
from wakeline.model.digest_times import next_digest, parse_digest_times
from wakeline.operations import outbox
from wakeline.operations.checks import surprises, unmet_needs
from wakeline.operations.status import read_status
from wakeline.store.keys import key
from wakeline.store.runs import TrySettings

HOUR = 3600


@pytest.fixture
def make(rig, webhook):
    rig.configure("delivery: {digest: [08:00, 18:00]}")

    def make(*names, **fields):
        usual = {"deliver": webhook.target, "silent": False, "digest": True}
        for name in names:
            rig.create("every 1000d", id=name, **usual | fields)

    return make


def now_of(rig, run):
    return rig.store.runs.get("default", run.id)


def held_times(rig):
    return [f"{message.held_until:%a %H:%M}" for message in outbox.list_messages(rig.context, 100)]


def finish_unseen(rig, job_id, text):
    """A run that ends while no bridge is running."""
    rig.by_hand(job_id)
    rig.finish(rig.claim(), text)


@pytest.mark.parametrize(
    ("given", "times"),
    [
        ("8:00", ("08:00",)),
        ("18:00, 08:00", ("08:00", "18:00")),
        (["１８：００", "18:00"], ("18:00",)),
        (None, ()),
    ],
)
def test_the_ways_to_write_the_times(given, times):
    assert parse_digest_times(given) == times


@pytest.mark.parametrize(
    "given", [True, 8, 1080, "24:00", "8:60", "", "08:00-18:00", {"at": "08:00"}, [["08:00"]]]
)
def test_anything_else_is_refused(given):
    with pytest.raises(BadInput, match="is not a time of day"):
        parse_digest_times(given)


@pytest.mark.parametrize(
    ("time", "after", "expected"),
    [
        ("08:00", "2027-01-01T08:00:00+01:00", "2027-01-02T08:00:00+01:00"),
        ("08:00", "2027-03-27T09:00:00+01:00", "2027-03-28T08:00:00+02:00"),
        ("02:30", "2027-03-28T01:00:00+01:00", "2027-03-28T03:00:00+02:00"),
        ("02:30", "2027-10-31T01:00:00+02:00", "2027-10-31T02:30:00+02:00"),
        ("02:30", "2027-10-31T02:10:00+01:00", "2027-11-01T02:30:00+01:00"),
    ],
)
def test_each_day_has_its_digest_once_when_the_clocks_change(time, after, expected):
    found = next_digest([time], ZoneInfo("Europe/Berlin"), datetime.fromisoformat(after))
    assert found == datetime.fromisoformat(expected)


def test_results_arrive_as_one_message_in_order(rig, webhook, make):
    make("disk", "news", "idle")
    make("backup", silent=True)
    runs = [
        rig.result(text, job_id=job, after=60) for job, text in [("news", "A"), ("disk", "B"), ("news", "C")]
    ]
    for job in ("idle", "idle", "backup", "disk"):
        rig.result("", job_id=job)
    assert outcomes(runs[1]) == [("pending", "digest")]
    assert "until 2091-01-01T08:00" in with_hold_times(rig.context, runs[1]).deliveries[0].reason
    rig.bridge(after=HOUR - 181)
    assert webhook.texts() == []
    rig.bridge(after=1)
    assert webhook.texts() == [
        "Digest: 3 results\n\n■ news, Mon 07:01\nA\n\n■ disk, Mon 07:02\nB\n\n■ news, Mon 07:03\nC\n\n"
        "2 other jobs ran quietly."
    ]
    assert [run["run_id"] for run in webhook.posts[0].body["runs"]] == [run.id for run in runs]
    assert [outcomes(now_of(rig, run)) for run in runs] == [[("sent", None)]] * 3
    assert rig.store.chats.transcript("default", webhook.target)[0].text == webhook.texts()[0]
    assert not rig.redis.keys("*message:*") and not rig.redis.exists(key("held"))


def test_a_period_in_which_all_ran_quietly_sends_nothing_and_is_not_counted_later(rig, webhook, make):
    make("idle", "news")
    rig.result("", job_id="idle")
    rig.bridge(after=HOUR)
    assert webhook.texts() == []
    rig.result("A", job_id="news")
    rig.bridge(after=10 * HOUR)
    assert webhook.texts() == ["Digest: 1 result\n\n■ news, Mon 08:00\nA"]


def test_alerts_recoveries_and_urgent_jobs_do_not_wait(rig, webhook, make):
    make("job")
    make("now", urgent=True)
    rig.result(code=1)
    rig.result("fine")
    rig.result("at once", job_id="now")
    first_lines = [text.split("\n")[0] for text in webhook.texts()]
    assert first_lines == [
        "Job job failed: exit code 1.",
        "Job job has recovered after 1 failed run.",
        "at once",
    ]
    rig.bridge(after=HOUR)
    assert webhook.texts()[3:] == ["Digest: 1 result\n\n■ job, Mon 07:00\nfine"]


def test_a_job_that_has_failed_since_did_not_run_quietly(rig, webhook, make):
    make("job", "news")
    rig.result(""), rig.result(code=1), rig.result("A", job_id="news")
    rig.bridge(after=HOUR)
    assert webhook.texts()[-1].endswith("07:00\nA")


def test_each_chat_gets_its_own_digest(rig, webhook, make):
    other = f"webhook:{webhook.base}/other"
    make("both", deliver=[webhook.target, other])
    make("one", "idle")
    rig.result("A", job_id="both"), rig.result("B", job_id="one"), rig.result("", job_id="idle")
    rig.bridge(after=HOUR)
    assert webhook.texts("/other") == ["Digest: 1 result\n\n■ both, Mon 07:00\nA"]
    assert webhook.texts()[0].endswith("B\n\n1 other job ran quietly.")


def test_a_job_is_refused_while_there_are_no_times(rig, webhook):
    with pytest.raises(BadInput, match=r"no times for a digest.*delivery\.digest"):
        rig.create(digest=True, deliver=webhook.target)


@pytest.mark.parametrize("fields", [{"urgent": True}, {"deliver": "local"}, {"quiet_hours": "22-8"}])
def test_a_field_that_does_not_go_with_the_digest_gets_a_warning(rig, make, fields):
    make("job", **fields)
    assert "digest" in "".join(surprises(rig.context, rig.job().job))


@pytest.mark.parametrize(
    ("settings", "time"),
    [
        ("digest: '07:30'", "Mon 07:30"),
        ("digest: '06:00'", "Tue 06:00"),
        ("digest: '08:00', quiet_hours: 07:30-09:00", "Mon 09:00"),
    ],
)
def test_waiting_results_follow_the_settings(rig, make, settings, time):
    make("job")
    rig.result("A")
    rig.configure(f"delivery: {{{settings}}}")
    rig.bridge()
    assert held_times(rig) == [time]


def test_when_the_times_are_removed_nothing_waits_any_more(rig, webhook, make):
    make("job")
    rig.result("A"), rig.result("B")
    rig.configure()
    rig.bridge()
    rig.result("C")
    assert [text.split("\n")[0] for text in webhook.texts()] == ["Digest: 2 results", "C"]
    assert "no times" in str(unmet_needs(rig.context, rig.job().job)[0])


def test_a_bridge_that_starts_with_broken_settings_leaves_the_results_waiting(rig, make):
    make("job")
    rig.result("A")
    rig.configure("delivery: {digest: soon}")
    EventReader(type(rig.home)(rig.home.root), rig.context.platforms, rig.store).read()
    assert held_times(rig) == ["Mon 08:00"]


def test_digests_that_fall_into_quiet_hours_leave_as_one_when_they_end(rig, webhook, make):
    rig.configure("delivery: {digest: [08:00, 09:00], quiet_hours: 07:30-10:00}")
    make("job")
    rig.result("A")
    rig.result("B", after=1.5 * HOUR)
    rig.bridge(after=HOUR)
    assert held_times(rig) == ["Mon 10:00"] * 2
    rig.bridge(after=HOUR / 2)
    assert [text.split("\n")[0] for text in webhook.texts()] == ["Digest: 2 results"]


def test_digests_that_were_missed_in_downtime_come_as_one(rig, webhook, make, monkeypatch):
    monkeypatch.setattr("gateway_bridge.deciding.reader._BATCH_SIZE", 1)
    make("job")
    rig.result("A")
    for text in "BCD":
        finish_unseen(rig, "job", text)
        rig.wait(4 * HOUR)
    finish_unseen(rig, "job", "after the last digest")
    assert rig.store.outbox.take_chats(1)[0] == []
    rig.bridge()
    assert [text.split("\n")[0] for text in webhook.texts()] == ["Digest: 4 results"]
    assert held_times(rig) == ["Tue 08:00"]


def test_a_missed_digest_does_not_break_quiet_hours(rig, webhook, make):
    rig.configure("delivery: {digest: '21:00', quiet_hours: 22:00-06:00}")
    make("job")
    rig.result("A")
    rig.bridge(after=20 * HOUR)
    assert held_times(rig) == ["Tue 06:00"]
    rig.bridge(after=3 * HOUR)
    assert len(webhook.texts()) == 1


def test_a_repeat_is_left_out_unless_its_digest_has_died(rig, webhook, make):
    make("first", "job", dedup="change")
    rig.result("A", job_id="first")
    run = rig.result("B")
    assert outcomes(rig.result("B")) == [("suppressed", "duplicate")]
    webhook.answer = lambda _: 404
    rig.bridge(after=HOUR)
    (dead,) = outbox.list_messages(rig.context, 10)
    assert (dead.public()["text"], now_of(rig, run).deliveries[0].status) == ("A\n\nB", "dead")
    assert [finding.kind for finding in rig.findings()] == ["messages"]
    assert outcomes(rig.result("B")) == [("pending", "digest")]
    webhook.answer = lambda _: 200
    outbox.retry_message(rig.context, now_of(rig, run).deliveries[0].message_id)
    rig.bridge()
    assert webhook.texts()[0].startswith("Digest: 2 results")


def test_a_waiting_result_can_be_sent_or_dropped_alone(rig, webhook, make):
    make("job")
    sent, dropped, _ = (rig.result(text).deliveries[0].message_id for text in "ABC")
    outbox.retry_message(rig.context, sent), outbox.drop_message(rig.context, dropped)
    rig.bridge(after=HOUR)
    assert webhook.texts() == ["A", "Digest: 1 result\n\n■ job, Mon 07:00\nC"]


def test_the_digest_carries_the_files_of_its_results(rig, webhook, make):
    make("job")
    runs = [result_with_files(rig, {name: b"x"}) for name in ("a.png", "b.png")]
    assert rig.store.outbox.run_ids("default") == {run.id for run in runs}
    rig.bridge(after=HOUR)
    (post,) = webhook.posts
    assert [file["name"] for file in post.body["attachments"]] == ["a.png", "b.png"]
    assert "07:00\nFiles: b.png" in post.body["text"] and f"download {runs[1].id}" in post.body["text"]


def test_no_result_changes_how_another_is_shown(rig, webhook, make):
    make("rich", format="markdown")
    make("plain", name="*a*")
    rig.result("```\nopen", job_id="rich")
    rig.result("**literal** ```", job_id="plain")
    rig.result("[y](https://two.example)", job_id="rich")
    rig.bridge(after=HOUR)
    page = to_html(webhook.texts()[0])
    assert "*a*, Mon 07:00</strong>" in page and "<code>**literal** ```" in page
    assert 'href="https://two.example">y' in page


def test_what_does_not_fit_begins_another_digest(rig, webhook, make):
    make("job", "idle")
    rig.result("", job_id="idle")
    for letter in "XYZ":
        rig.result(letter * 100_000)
    rig.bridge(after=HOUR)
    first, second = webhook.texts()
    assert [first.count("X"), first.count("Y"), second.count("Z")] == [100_000] * 3
    assert "quietly" not in first and second.endswith("1 other job ran quietly.")


def test_the_auditor_reports_a_digest_only_when_it_is_late(rig, make):
    make("job")
    rig.result("A")
    rig.wait(HOUR)
    assert rig.findings() == []
    rig.wait(601)
    assert [finding.kind for finding in rig.findings()] == ["messages"]


def test_a_try_names_the_digest_and_adds_nothing_to_it(rig, make):
    make("job")
    rig.store.runs.start_by_hand("default", "job", "0" * 16, TrySettings(None, None, None))
    rig.tick()
    rig.finish(rig.claim(), "A")
    rig.bridge()
    run = rig.store.runs.get("default", "0" * 16)
    assert try_words.fate(run, run.would_send[0]) == "It would be sent in the digest, at 2091-01-01 08:00."
    assert held_times(rig) == []


@pytest.mark.slow
def test_a_day_of_a_job_that_runs_each_minute_arrives_whole(rig, webhook, make):
    make("job")
    for number in range(1440):
        finish_unseen(rig, "job", f"line {number}")
    rig.bridge()
    rig.bridge(after=HOUR)
    lines = [line for text in webhook.texts() for line in text.split("\n") if line.startswith("line")]
    assert (len(webhook.texts()), lines) == (3, [f"line {number}" for number in range(1440)])


def test_status_says_that_the_times_are_gone(rig, make):
    def warnings():
        return [text for text in read_status(rig.context).warnings if "delivery.digest" in text]

    make("a", "b")
    assert not warnings()
    rig.configure("delivery: {digest: []}")
    assert "at once: 2." in warnings()[0]
