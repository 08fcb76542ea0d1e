"""`always_send`: a run either reports or fails."""

import pytest

from tests.support.model import Call
from tests.support.openclaw import TOKEN, OpenClaw
from wakeline.common.errors import BadInput
from wakeline.operations import jobs


@pytest.fixture
def create(rig, agent, webhook):
    (rig.profile.scripts / "gate.sh").write_text("""echo '{"wakeAgent": false}'""")
    return lambda **fields: rig.create("every 10d", always_send=True, deliver=webhook.target, **fields)


@pytest.mark.parametrize(
    ("fields", "steps", "cause"),
    [
        ({"command": "true"}, [], "it had nothing to say"),
        ({"command": r"printf '\033[0m\n'"}, [], "it had nothing to say"),
        ({"command": "echo NO_REPLY"}, [], "it gave a silence marker"),
        ({"script": "gate.sh"}, [], "it gave a silence marker"),
        ({"prompt": "Report.", "script": "gate.sh"}, [], "its script found nothing to do"),
        ({"prompt": "Report."}, ["[SILENT]"], "it gave a silence marker"),
        ({"prompt": "Report."}, ["All is well.\n[SILENT]"], "it gave a silence marker"),
        ({"note": "Look."}, ["No change."], "it gave a silence marker"),
        ({"note": "Look."}, [Call("respond", {"outcome": "no_change", "notify": False}), ""], "it chose not"),
        ({"note": "Look."}, [Call("respond", {"outcome": "progress", "notify": True}), ""], "it wrote no"),
    ],
)
def test_a_run_without_a_report_fails(agent, create, webhook, fields, steps, cause):
    create(**fields)
    run = agent.run(*steps)
    (alert,) = webhook.texts()
    assert run.status == "failed"
    assert alert.startswith(f"Job job failed: {cause}")
    assert "`always_send`" in alert


@pytest.mark.parametrize("fields", [{"command": "echo Fine."}, {"prompt": "Report."}, {"note": "Look."}])
def test_the_same_report_is_sent_every_time(agent, create, webhook, fields):
    create(**fields)
    for _ in range(2):
        agent.run(Call("respond", {"outcome": "no_change", "notify": True, "summary": "Same."}), "Fine.")
    assert webhook.texts() == ["Fine.", "Fine."]


def test_a_wake_that_fails_for_silence_is_not_done(rig, agent, create):
    create(note="Look.", until="done")
    agent.run(Call("respond", {"outcome": "done", "notify": False}), "")
    assert (rig.job().last_status, rig.job().state) == ("failed", "scheduled")


def test_the_model_is_never_told_of_the_marker(agent, create, model):
    create(prompt="Report.")
    assert agent.run("", "Fine.").status == "succeeded"
    assert "SILENT" not in model.requests[-1].text


@pytest.mark.parametrize("fields", [{"prompt": "Report."}, {"note": "Look."}])
def test_a_remote_agent_is_held_to_it_too(rig, agent, create, fields):
    with OpenClaw() as claw:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{claw.url}'}}")
        create(**fields)
        claw.script("NO_REPLY")
        assert agent.run().status == "failed"
        assert "SILENT" not in claw.turns[0].system


@pytest.mark.parametrize(("name", "value"), [("silent", True), ("dedup", "change"), ("dedup", "1h")])
def test_a_field_that_would_hide_the_report_is_refused(create, name, value):
    with pytest.raises(BadInput, match=f"always_send: the job .* `{name}`"):
        create(command="date", **{name: value})


def test_adding_it_overrides_the_default_silence_of_a_command(rig):
    rig.create(command="date")
    assert not jobs.update_job(rig.context, "job", {"always_send": "yes"}).job.silent


def test_adding_it_does_not_override_a_dedup_that_the_owner_chose(rig):
    rig.create(command="date", dedup="change")
    with pytest.raises(BadInput, match="`dedup`"):
        jobs.update_job(rig.context, "job", {"always_send": True})
