"""Quiet hours, grouped alerts, auto-pause, and the report of a dead message."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.rig import outcomes
from wakeline.model.quiet_hours import parse_quiet_hours, quiet_until
from wakeline.operations import jobs, outbox

HOUR = 3600


def first_lines(webhook, path="/hook"):
    return [text.split("\n")[0] for text in webhook.texts(path)]


def make_jobs(rig, webhook, names, **fields):
    for name in names:
        rig.create("every 1000d", id=name, deliver=webhook.target, **fields)


@pytest.mark.parametrize(
    ("span", "now", "end"),
    [
        ("22:00-08:00", "2027-01-01T21:59:59+01:00", None),
        ("22:00-08:00", "2027-01-01T22:00:00+01:00", "2027-01-02T08:00:00+01:00"),
        ("22:00-08:00", "2027-01-02T08:00:00+01:00", None),
        ("12 to 13:30", "2027-01-01T13:29:59+01:00", "2027-01-01T13:30:00+01:00"),
        ("２２：００－２４：００", "2027-01-01T23:00:00+01:00", "2027-01-02T00:00:00+01:00"),
        ("22:00-02:30", "2027-03-28T01:00:00+01:00", "2027-03-28T03:00:00+02:00"),
        ("22:00-08:00", "2027-10-31T01:00:00+02:00", "2027-10-31T08:00:00+01:00"),
        ("off", "2027-01-01T23:00:00+01:00", None),
    ],
)
def test_when_quiet_hours_end(span, now, end):
    found = quiet_until(parse_quiet_hours(span), ZoneInfo("Europe/Berlin"), datetime.fromisoformat(now))
    assert found == (end and datetime.fromisoformat(end))


def test_quiet_hours_hold_messages_in_order_unless_the_job_is_urgent_or_exempt(rig, webhook):
    rig.configure("delivery: {quiet_hours: 22:00-08:00}")
    make_jobs(rig, webhook, ["held"], silent=False)
    make_jobs(rig, webhook, ["urgent"], silent=False, urgent=True)
    make_jobs(rig, webhook, ["exempt"], silent=False, quiet_hours="off")
    held = [rig.result(str(n), job_id="held") for n in range(12)]
    rig.result("urgent", job_id="urgent"), rig.result("exempt", job_id="exempt")
    assert outcomes(held[0]) == [("pending", "quiet_hours")]
    assert outbox.list_messages(rig.context, 1)[0].held_until.hour == 8
    rig.bridge(after=HOUR - 1)
    assert webhook.texts() == ["urgent", "exempt"]
    rig.result("morning", job_id="held", after=1)
    assert webhook.texts()[2:] == [*map(str, range(12)), "morning"]
    assert outcomes(rig.runs("held")[0]) == [("sent", None)]


def test_a_jobs_own_quiet_hours_are_in_its_zone_and_a_held_message_makes_duplicates(rig, webhook):
    make_jobs(rig, webhook, ["job"], silent=False, tz="Asia/Tokyo", quiet_hours="15:00-17:00", dedup="24h")
    assert [outcomes(rig.result("a")) for _ in range(2)] == [
        [("pending", "quiet_hours")],
        [("suppressed", "duplicate")],
    ]
    rig.bridge(after=HOUR)
    assert webhook.texts() == ["a"]


def test_a_burst_of_alerts_is_grouped_after_the_first_and_so_is_the_recovery(rig, webhook):
    names = [f"j{n}" for n in range(50)]
    make_jobs(rig, webhook, names)
    runs = [rig.result(code=1, stderr="no route to host", job_id=name) for name in names]
    assert first_lines(webhook) == ["Job j0 failed: exit code 1."]
    assert outcomes(runs[1]) == [("pending", "grouped")]
    rig.bridge(after=30)
    lines = webhook.texts()[1].split("\n")
    assert lines[:2] == ["49 more jobs failed:", "- Job j1 failed: exit code 1 (no route to host)"]
    assert "- and 9 more" in lines
    assert [member["run_id"] for member in webhook.posts[1].body["runs"]] == [run.id for run in runs[1:]]
    assert {tuple(outcomes(rig.runs(name)[0])) for name in names} == {(("sent", None),)}

    for name in names:
        rig.result(job_id=name)
    rig.bridge(after=30)
    assert first_lines(webhook)[2:] == [
        "Job j0 has recovered after 1 failed run.",
        "49 more jobs have recovered:",
    ]


def test_a_group_of_one_is_a_whole_alert_and_comes_before_that_jobs_recovery(rig, webhook):
    make_jobs(rig, webhook, "ab")
    rig.result(code=1, job_id="a"), rig.result(code=1, job_id="b"), rig.result(job_id="b")
    rig.bridge(after=60)
    assert first_lines(webhook) == [
        "Job a failed: exit code 1.",
        "Job b failed: exit code 1.",
        "Job b has recovered after 1 failed run.",
    ]


def test_a_nights_alerts_arrive_as_two_messages(rig, webhook):
    rig.configure("delivery: {quiet_hours: 06:00-12:00}")
    make_jobs(rig, webhook, "abcd")
    for name in "abcd":
        rig.result(code=1, job_id=name, after=HOUR)
    rig.bridge(after=HOUR + 30)
    assert first_lines(webhook) == ["Job a failed: exit code 1.", "3 more jobs failed:"]


def test_a_dead_group_holds_back_no_later_alert(rig, webhook):
    make_jobs(rig, webhook, "abc")
    for name in "abc":
        rig.result(code=1, job_id=name)
    webhook.answer = lambda post: 403
    rig.bridge(after=30)
    webhook.answer = lambda post: 200
    assert outcomes(rig.runs("c")[0]) == [("dead", "HTTP 403")]
    assert outcomes(rig.result(code=1, job_id="c", after=60)) == [("sent", None)]


def test_a_job_is_paused_after_its_failures_in_a_row_and_says_so(rig, webhook):
    rig.create("every 1m", deliver=webhook.target, pause_after=3)
    for code in (1, 1, 0, 1, 1, 1):
        rig.tick(after=60)
        rig.finish(rig.claim(), code=code)
    rig.tick(after=600)
    rig.bridge()
    assert (rig.job().state, rig.job().paused_reason, len(rig.runs())) == (
        "paused",
        "it failed 3 times in a row",
        6,
    )
    assert webhook.texts()[-1].startswith(
        "Job job is paused after 3 failures in a row. To go on: wakeline cron resume job\n"
    )
    jobs.set_paused(rig.context, "job", False)
    rig.result(code=1)
    assert rig.job().state == "scheduled"


def test_a_command_job_is_not_paused_by_default(rig):
    rig.create()
    for _ in range(30):
        rig.result(code=1)
    assert (rig.job().state, rig.job().failures) == ("scheduled", 30)


def test_a_dead_message_is_reported_to_the_home_channel_once_in_six_hours(rig, webhook):
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home")
    webhook.answer = lambda post: 200 if post.path == "/home" else 410
    make_jobs(rig, webhook, ["job"], silent=False)
    first = rig.result("a")
    rig.result("b", after=HOUR), rig.result("c", after=5 * HOUR)
    assert len(webhook.texts("/home")) == 2
    assert webhook.texts("/home")[0] == (
        f"A message of job job could not be sent to {webhook.target}: HTTP 410.\n"
        f"To try again: wakeline outbox retry {first.deliveries[0].message_id}"
    )


def test_dead_home_channels_do_not_report_to_each_other_for_ever(rig, webhook):
    rig.configure(f"delivery: {{home: ['webhook:{webhook.base}/a', 'webhook:{webhook.base}/b']}}")
    webhook.answer = lambda post: 410
    rig.create()
    rig.result(code=1)
    rig.bridge(after=7 * HOUR)
    assert len(webhook.tries) == 4
