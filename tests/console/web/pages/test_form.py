"""A job as the texts of the form, and back."""

import pytest

from console.web.pages.job_fields import FIELDS
from console.web.pages.job_form import entry_from, fingerprints, other_settings, values_of
from tests.console.web.pages.scene import MODEL
from wakeline.model.jobs import Job
from wakeline.operations import jobs
from wakeline.schedules import as_text, parse_schedule


def edit(rig, **typed):
    old = rig.job().job
    form = values_of(old) | fingerprints(values_of(old)) | typed
    return jobs.update_job(rig.context, "job", entry_from(form, old)).job


def test_the_form_has_every_field_that_an_owner_sets():
    assert Job.model_fields.keys() - {field.name for field in FIELDS} == {
        "id",
        "kind",
        "made_by",
        "made_env",
        "came_from",
        "origin",
        "chat",
    }


@pytest.mark.parametrize(
    "given",
    [
        "file '/tmp/my log' matching 'disk error' every 1m30s",
        "url https://example.com/a?key=1234567890 selector 'main h2' ignoring \\d+ every 50ms",
        "url https://example.com/ json .price",
        {"kind": "command", "command": "\"a b\" | grep 'c' `d` x\ne", "matching": "'"},
        "process 42",
        "url https://example.com/ selector a.download attribute href",
        "event deploy",
        {"kind": "event", "name": "run.succeeded:Bob's 'big' 备份"},
        {"kind": "event", "name": "run.failed:'quoted'"},
        "silence 3d",
        "@reboot",
        "in 2h",
        {"kind": "cron", "expr": "5 9 * * 1-5", "display": "Before the market opens"},
        {"kind": "interval", "minutes": 90, "display": "Now and then"},
    ],
)
def test_a_schedule_is_shown_as_text_that_reads_back(rig, given):
    zone = rig.profile.settings.zone
    schedule = parse_schedule(given, zone, rig.now)
    again = parse_schedule(as_text(schedule, zone), zone, rig.now)
    assert again.model_dump(exclude={"display"}) == schedule.model_dump(exclude={"display"})


def test_a_schedule_keeps_the_words_that_it_was_typed_in(rig):
    assert values_of(rig.create("weekdays at 08:30").job)["schedule"] == "weekdays at 08:30"


def test_a_job_that_is_given_its_first_target_speaks_there(rig, webhook):
    rig.create()
    assert edit(rig, name="Renamed").silent
    assert edit(rig, deliver=webhook.target, silent="true").silent
    assert edit(rig, deliver=f"{webhook.target}-2").silent
    assert edit(rig, deliver="").silent
    assert not edit(rig, deliver=webhook.target).silent


def test_the_queue_shows_and_stays_where_the_profile_has_another(rig):
    rig.configure("default_queue: any")
    job = rig.create(queue="default").job
    assert values_of(job)["queue"] == "default" and "Queue" not in other_settings(job)
    assert edit(rig, name="Renamed").queue == "default"
    assert edit(rig, queue="").queue == "any"


def test_a_wakes_ends_are_edited_one_by_one(rig):
    rig.configure(MODEL)
    rig.create(note="Look", until={"expires": "in 3d", "done": True, "max_fires": 9})
    until = edit(rig, until="").until
    assert (until.done, until.max_fires) == (True, 9)
    assert not edit(rig, done="").until.done
    assert edit(rig, done="true").until.done
    assert not edit(rig, kind="message", text="Hello").until.done
