"""`/cron history` and `/cron undo`."""

from wakeline import slash
from wakeline.model.chats import turn_job_id
from wakeline.operations import jobs


def test_the_history_names_the_user_and_shows_no_text_of_the_job(rig, say):
    rig.create(name="Disk check")
    jobs.update_job(rig.context, "job", {"command": "private words", "retries": 2})
    say("/cron pause job")
    reply = say("/cron history Disk check")
    assert "paused by Ada in chat webhook:" in reply
    assert "command: changed\n  retries: 0 → 2" in reply
    assert "private" not in reply


def test_an_undo_that_runs_again_goes_no_further_back(rig, say, webhook):
    rig.create()
    jobs.update_job(rig.context, "job", {"retries": 1})
    say("/cron remove job")
    assert "is back to before change 3" in say("/cron undo job")
    slash.answer(rig.context, rig.runs(f"{turn_job_id(webhook.target)}-command")[-1])
    assert rig.job().job.retries == 1


def test_another_chats_removed_wake_is_not_found(rig, say, webhook):
    rig.create(note="look", deliver=webhook.target)
    jobs.remove_job(rig.context, "job")
    for action in ("history", "undo"):
        assert "there is no job" in say(f"/cron {action} job", path="/other")
    assert rig.job() is None


def test_a_mute_is_in_the_history_and_can_be_undone(rig, say):
    rig.create()
    jobs.update_job(rig.context, "job", {"retries": 1})
    say("/cron mute job")
    say("/cron unmute job")
    history = say("/cron history job")
    assert " muted by Ada" in history
    assert "unmuted by Ada" in history
    say("/cron undo job")
    assert rig.job().muted_until
    say("/cron undo job")
    assert (rig.job().muted_until, rig.job().job.retries) == (None, 1)


def test_an_undo_passes_over_a_mute_that_has_ended(rig, say):
    rig.create("every 1000d")
    jobs.update_job(rig.context, "job", {"retries": 1})
    say("/cron mute job 1h")
    rig.wait(7200)
    say("/cron undo job")
    assert rig.job().job.retries == 0
