"""The fields that say what success is and who hears of failure: every way in, and what their owner is told."""

import json
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from console.doctor import checks as doctor
from console.job_words import when_it_speaks, where_it_runs
from console.moving_in.importers.importing import import_text
from console.web.pages.job_form import entry_from, other_settings, values_of
from tests.support.moving import alone, command
from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.operations import jobs
from wakeline.operations.checks import surprises
from wakeline.schedules import parse_schedule
from wakeline.schedules.gaps import longest_gap

ALERTS = "webhook:http://127.0.0.1:1/secret-path-1234567890"
STORED = {
    "expect_every": 26 * 3600,
    "verify": "test -s dump",
    "pipefail": True,
    "always_send": True,
    "alert_to": ALERTS,
    "alert_after": 3,
    "wait_for_outage": 0,
}
FLAGS = [
    *("--expect-every", "26h", "--verify", "test -s dump", "--pipefail", "--always-send"),
    *("--alert-to", ALERTS, "--alert-after", "3", "--wait-for-outage", "0"),
]


def fields_of(stored):
    return {name: stored.public()[name] for name in STORED}


def hints(rig, schedule="every 1h", **fields):
    return surprises(rig.context, rig.create(schedule, **fields).job)


def test_each_has_a_flag(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    command("cron", "create", "every 1h", "--id", "job", "--command", "date", *FLAGS)
    assert fields_of(rig.job()) == STORED


def test_cron_show_tells_them_without_the_secret_of_a_target(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    rig.create(**STORED)
    shown = " ".join(command("cron", "show", "job").split())
    for words in ("expect_every 1d2h", "verify test -s dump", "alert_after 3", "wait_for_outage 0s"):
        assert words in shown
    assert "only when it fails, to webhook:http://127.0.0.1:1" in shown
    assert "secret-path" not in shown


def test_the_form_reads_back_what_it_shows(rig):
    form = values_of(rig.create(id="first", **STORED).job)
    assert form["expect_every"] == "1d2h"
    assert fields_of(jobs.create_job(rig.context, entry_from(form))) == STORED


def test_the_page_of_a_job_hides_the_secret_of_a_target(rig):
    settings = other_settings(rig.create(**STORED).job)
    assert settings["Verify with"] == "test -s dump"
    assert "secret-path" not in str(settings)


@pytest.mark.parametrize("form", ["exported", "public"])
def test_what_is_printed_of_a_job_imports_again(rig, form):
    rig.create(**STORED)
    rig.result("Fine.")
    text = json.dumps(getattr(rig.job(), form)())
    jobs.remove_job(rig.context, "job")
    assert not import_text(rig.context, text, "file").failed
    assert fields_of(rig.job()) == STORED


def test_the_last_success_outlasts_a_failure(rig):
    assert rig.create().public()["last_success_at"] is None
    succeeded = rig.result().finished_at
    rig.result(code=1, after=60)
    assert rig.job().public()["last_success_at"] == succeeded.isoformat()


@pytest.mark.parametrize(("target", "error"), [("telegran", BadInput), ("telegram:1", NotSetUp)])
def test_alert_to_is_checked_like_deliver(rig, target, error):
    with pytest.raises(error, match=r"^alert_to: "):
        rig.create(alert_to=target)


def test_doctor_checks_where_alerts_go(rig):
    import_text(
        rig.context, json.dumps({"schedule": "1h", "command": "date", "alert_to": "slack:C1"}), "file"
    )
    rig.configure("delivery: {alert_to: telegran}")
    failed = [str(finding) for finding in doctor.examine(rig.context) if finding.status == "failed"]
    assert any("delivery.alert_to: there is no platform 'telegran'" in text for text in failed)
    assert any("job date" in text and "alert_to: " in text for text in failed)


def test_the_owner_is_told_that_results_and_failures_part_ways(rig):
    job = rig.create(deliver="webhook:http://127.0.0.1:2/", silent=False, alert_to=ALERTS).job
    results, failures = when_it_speaks(rig.context, job).split("; its failures go to ")
    assert "127.0.0.1:2" in results and "127.0.0.1:1" in failures


def test_hermes_failure_deliver_becomes_alert_to(rig):
    (rig.profile.scripts / "a.sh").write_text("date")
    job = {"id": "job", "schedule": "1h", "script": "a.sh", "no_agent": True, "failure_deliver": ALERTS}
    import_text(rig.context, json.dumps({"jobs": [job]}), "file", form="hermes")
    assert rig.job().job.alert_to == ALERTS


def test_a_message_with_verify_is_checked_like_a_command(rig):
    with pytest.raises(NotSetUp, match=r"^cwd: "):
        rig.create(text="Hello.", verify="true", cwd="absent")
    job = rig.create(text="Hello.", verify="true", env={"A": "1"}, deliver=ALERTS).job
    assert surprises(rig.context, job) == []
    assert where_it_runs(rig.context, job).startswith("its verify on the host")


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({}, "Add `pipefail: true` (--pipefail), or a `verify` command"),
        ({"shell": "/bin/sh"}, "Add `shell: /bin/bash` and `pipefail: true`"),
        ({"pipefail": True}, None),
        ({"verify": "test -s f"}, None),
        ({"command": "set -o pipefail; pg_dump db | gzip > f"}, None),
        ({"command": "pg_dump db || echo 'a|b'"}, None),
    ],
)
def test_a_pipe_that_nothing_checks_is_pointed_out(rig, fields, hint):
    found = hints(rig, **{"command": "pg_dump db | gzip > f", **fields})
    assert [hint in text for text in found] == ([True] if hint else [])


@pytest.mark.parametrize(
    "text", ['{"id": "dump", "schedule": "1h", "command": "date | cat"}', "0 3 * * * date | cat"]
)
def test_an_import_points_out_a_pipe_once(rig, text):
    first, again = (import_text(rig.context, text, "file") for _ in range(2))
    assert sum("has a pipe" in problem.message for problem in first.problems) == 1
    assert not any("has a pipe" in problem.message for problem in again.problems)


@pytest.mark.parametrize(
    ("schedule", "zone", "gap"),
    [
        ("every 90m", "UTC", "1h30m"),
        ("* * * * *", "UTC", "1m"),
        ("0 9 * * *", "UTC", "1d"),
        ("0 9 * * *", "Europe/Berlin", "1d1h"),
        ("0 1,23 * * *", "UTC", "22h"),
        ("*/5 9-16 * * 1-5", "UTC", "2d16h5m"),
        ("0 0 31 * *", "UTC", "61d"),
        ("0 0 29 2 *", "UTC", "1461d"),
    ],
)
def test_the_longest_gap_of_a_schedule(rig, schedule, zone, gap):
    zone = ZoneInfo(zone)
    assert (
        format_duration(longest_gap(parse_schedule(schedule, zone, rig.now), zone, date(2030, 1, 2))) == gap
    )


@pytest.mark.parametrize(
    ("schedule", "warned"), [("0 9 * * 1-5", True), ("0 9 * * *", False), ("event deploy", False)]
)
def test_an_expect_every_that_the_schedule_cannot_meet_is_warned_of(rig, schedule, warned):
    found = hints(rig, schedule, expect_every="26h")
    assert any("1d2h is shorter than the longest gap in the schedule, 3d" in text for text in found) == warned
