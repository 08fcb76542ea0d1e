"""Jobs with a recurrence, in the beat and before the auditor. The rig's year, 2091, has no official days in China."""

import json
from dataclasses import replace

import pytest

from tests.support.audited import GRACE
from wakeline.common.errors import BadInput
from wakeline.operations import jobs
from wakeline.operations.job_files import apply_job_files

AT_EIGHT = {"kind": "rrule", "rule": "FREQ=DAILY;BYHOUR=8;BYMINUTE=0"}


def test_a_year_without_official_days_is_told_once(audited):
    rig = audited.rig
    rig.create(AT_EIGHT | {"workdays": "CN"}, id="one")
    rig.create(AT_EIGHT | {"except_holidays": "CN"}, id="two")
    rig.create(AT_EIGHT | {"workdays": "DE"}, id="known")
    for _ in range(3):
        audited.pass_time(GRACE)
        rig.wait(86400)
    (text,) = audited.told
    assert "2091 in CN" in text and "pip install --upgrade holidays" in text
    audited.work()
    assert sorted(audited.found()) == [("calendar", "one"), ("calendar", "two")]


@pytest.mark.parametrize(
    ("damage", "cause"), [({"workdays": "DE-XX"}, "region 'DE-XX'"), ({"rules": ("FREQ=DALY",)}, "'DALY'")]
)
def test_a_broken_schedule_is_told_and_can_be_mended(audited, damage, cause):
    rig = audited.rig
    rig.create(AT_EIGHT, id="other")
    rig.create(AT_EIGHT)
    stored = rig.job()
    broken = stored.job.model_copy(update={"schedule": stored.job.schedule.model_copy(update=damage)})
    assert rig.store.jobs.save(replace(stored, job=broken))
    rig.wait(3600)
    audited.pass_time(GRACE)
    (text,) = audited.told
    assert cause in text and "cron update job --schedule" in text
    assert (rig.statuses("other"), rig.statuses()) == (["succeeded"], [])

    jobs.update_job(rig.context, "job", {"schedule": AT_EIGHT})
    assert (rig.job().state, audited.found()) == ("scheduled", [])


def test_a_counted_rule_completes_and_its_export_still_loads(audited):
    rig = audited.rig
    rig.create({"rule": "FREQ=DAILY;BYHOUR=8;COUNT=2"})
    for seconds in (3600, 86400, 86400):
        rig.wait(seconds)
        audited.work()
    assert (rig.statuses(), rig.job().state) == (["succeeded"] * 2, "completed")
    schedule = rig.job().exported()["schedule"]
    assert jobs.update_job(rig.context, "job", {"schedule": schedule}).state == "completed"
    with pytest.raises(BadInput, match="no time left"):
        rig.create(schedule, id="late")


def test_an_edit_of_the_job_file_keeps_the_start(rig):
    def apply(command):
        entry = {"id": "job", "schedule": {"rule": "FREQ=DAILY;INTERVAL=3;BYHOUR=8"}, "command": command}
        rig.profile.job_files[0].write_text(json.dumps([entry]))
        apply_job_files(rig.context)
        return rig.job().job

    first = apply("true")
    rig.tick(after=86400)
    edited = apply("date")
    assert (edited.command, edited.schedule.start) == ("date", first.schedule.start)
