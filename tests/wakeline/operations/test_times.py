"""Times in words through the operations: `cron next`, new jobs, edits and job files."""

import pytest

from tests.support.times import time_cases
from wakeline.common.errors import BadInput
from wakeline.operations import jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.receipts import receipt
from wakeline.operations.times import times_of


def apply_file(rig, **fields):
    report = import_jobs(rig.context, [{"id": "job", "command": "true", **fields}], "jobs.yaml")
    return rig.job().job, [problem.message for problem in report.problems]


def test_cron_next_gives_the_times_of_each_case(rig):
    for row in time_cases("times.jsonl"):
        arguments = (rig.context, row["text"], row["tz"], row["now"].isoformat())
        if "refuse" in row:
            with pytest.raises(BadInput, match=r"Write '.+' or '.+'"):
                times_of(*arguments, 1)
        else:
            assert times_of(*arguments, len(row["next"])).times == row["next"]


def test_a_zone_in_the_text_becomes_the_jobs(rig):
    assert rig.create("daily at 9am Tokyo time", tz="Europe/Berlin").job.tz == "Asia/Tokyo"
    assert jobs.update_job(rig.context, "job", {"name": "Renamed"}).job.tz == "Asia/Tokyo"


def test_a_label_that_names_the_old_zone_goes_with_it(rig):
    rig.create("daily at 9am Tokyo time")
    job = jobs.update_job(rig.context, "job", {"tz": "Europe/Berlin"}).job
    assert (job.tz, job.schedule.display) == ("Europe/Berlin", "0 9 * * *")


def test_a_files_job_has_the_zone_of_its_text_for_as_long_as_the_text_names_it(rig):
    schedule = "daily at 9am Tokyo time"
    apply_file(rig, schedule=schedule, tz="Europe/Berlin")
    assert apply_file(rig, schedule=schedule, tz="Europe/Berlin", name="Renamed")[0].tz == "Asia/Tokyo"
    assert apply_file(rig, schedule="daily at 9am")[0].tz == rig.profile.settings.zone.key


def test_every_other_week_keeps_its_start_when_the_file_is_applied_again(rig):
    first, _ = apply_file(rig, schedule="every other tuesday at 9am")
    rig.leap(7 * 86_400)
    again, _ = apply_file(rig, schedule="every other tuesday at 9am", name="Renamed")
    assert (again.name, again.schedule) == ("Renamed", first.schedule)


def test_a_new_job_and_a_file_warn_of_what_is_probably_not_meant(rig):
    _, problems = apply_file(rig, schedule="*/90 * * * *")
    assert "write 'every 90m'" in problems[0]
    assert problems[0] in receipt(rig.context, rig.job())["warnings"]
