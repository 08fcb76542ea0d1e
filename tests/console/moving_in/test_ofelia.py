"""Ofelia's INI file, its schedules and its way of splitting a command."""

import pytest

from console.moving_in.importers.importing import import_text
from tests.support.paths import ROOT
from wakeline.common.errors import BadInput
from wakeline.model.ofelia import split_command

FILE = (ROOT / "tests/cases/ofelia/config.ini").read_text()


def imported(rig, text):
    report = import_text(rig.context, text, "config.ini")
    return {each.stored.job.name: each.stored.job for each in report.applied}, list(map(str, report.problems))


def with_schedule(rig, schedule):
    jobs, problems = imported(rig, f'[job-local "a"]\ncommand = true\nschedule = {schedule}\n')
    return jobs.get("a"), " ".join(problems)


def test_each_type_of_job_is_imported(rig):
    jobs, _ = imported(rig, FILE)
    dump, archive, ping = jobs["dump db"], jobs["archive"], jobs["ping"]
    assert (dump.container, dump.user, dump.overlap) == ("shop-db-1", "postgres", "skip")
    assert dump.command == ("sh", "-c", "pg_dump shop | gzip > /backups/shop.gz")
    assert dump.env == {"PGHOST": "/run/postgresql", "NOTE": "a;b # c"}
    assert archive.command == ("tar", "-czf", "/out/photos.tgz", "/data")
    assert (archive.user, archive.mounts) == ("root", ("volume:shop_photos:/data:ro", "/tmp:/out:rw"))
    assert (ping.runtime, ping.cwd, ping.command) == ("host", "/tmp", ("sh", "-c", "date; uptime"))
    assert (ping.schedule.seconds, ping.overlap) == (5400, "allow")


def test_what_is_lost_or_not_allowed_yet_is_said_without_its_secrets(rig):
    said = " ".join(imported(rig, FILE)[1])
    for words in (
        "[global]",
        "smtp-password",
        "job-service-run",
        "allow_exec",
        "allowed_volumes",
        "ENTRYPOINT",
    ):
        assert words in said
    assert "very-secret" not in said


def test_a_second_import_changes_nothing(rig):
    imported(rig, FILE)
    again = import_text(rig.context, FILE.replace("\n", "\r\n"), "config.ini")
    assert [each.change for each in again.applied] == ["unchanged"] * 3


@pytest.mark.parametrize(
    ("written", "expr"),
    [
        ("0 0 1 * * *", "0 1 * * *"),
        ("0 5/20 * ? * MON-FRI", "5-59/20 * * * mon-fri"),
        ("@midnight", "0 0 * * *"),
        ("0 30 2 * *", "30 2 * * *"),  # only Ofelia 0.3 could read it
        ("30 2 * * 0", "30 2 * * 0"),  # only a later one could
    ],
)
def test_a_schedule_with_one_meaning_has_no_warning(rig, written, expr):
    job, problems = with_schedule(rig, written)
    assert (job.schedule.expr.lower(), problems) == (expr, "")


@pytest.mark.parametrize(
    ("written", "seconds"), [("*/15 * * * * *", 15), ("@every 1.5h", 5400), ("@every 1h0m30s", 3630)]
)
def test_intervals(rig, written, seconds):
    assert with_schedule(rig, written)[0].schedule.seconds == seconds


def test_five_fields_that_ofelias_versions_read_differently_bring_a_warning(rig):
    job, problems = with_schedule(rig, "0 1 * * *")
    assert job.schedule.expr == "0 1 * * *"
    assert "'0 0 1 * * *'" in problems and "'0 1 * * * *'" in problems


def test_a_schedule_may_name_its_zone(rig):
    assert with_schedule(rig, "CRON_TZ=Asia/Tokyo 0 0 6 * * *")[0].tz == "Asia/Tokyo"


@pytest.mark.parametrize("written", ["", "0,20 5 * * * *", "@every", '"@daily', "TZ=UTC"])
def test_a_broken_job_is_refused_with_its_line(rig, written):
    job, problems = with_schedule(rig, written)
    assert job is None and "line 1 ('a')" in problems


def test_a_broken_heading_refuses_the_file(rig):
    with pytest.raises(BadInput, match="line 2"):
        imported(rig, '[job-local "a"]\n[job-local "b]\ncommand = true')


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ('sh -c "echo \\"a\\" $HOME"', ["sh", "-c", 'echo "a" $HOME']),
        ("echo it's a\\ b ''", ["echo", "it's", "a b", ""]),
        ("echo a > b c", ["echo", "a", "> b c"]),
        ('post {"a": ["}", 1]} now', ["post", '{"a": ["}", 1]}', "now"]),
    ],
)
def test_a_command_is_split_as_ofelia_splits_it(command, words):
    assert split_command(command) == words
