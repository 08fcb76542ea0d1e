"""The `cronjob` tool, and the limits of a job that the agent makes."""

import json
from typing import get_args

import pytest

from tests.support.model import Call
from wakeline.common.errors import WakelineError
from wakeline.model.jobs import Job
from wakeline.model.reach import FIELDS, TRIGGERS, Barred, Sets
from wakeline.model.targets import shown_target
from wakeline.operations import imports, jobs
from wakeline.operations.cronjob import CronjobArguments, cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.schedules import Schedule

CONTAINERS = {"runtime": "container, allow_host: true"}
SHELL = {"action": "create", "id": "made", "schedule": "1h", "command": "date"}
PROMPT = {"action": "create", "id": "made", "schedule": "1h", "prompt": "Look."}


def tool_of(agent, settings="", **fields):
    agent.configure(settings, **CONTAINERS)
    maker = agent.create(id="maker", manage_jobs=True, **fields).job
    call = cronjob_tool(Grant(agent.rig.context, maker)).call
    return lambda arguments=None, **more: json.loads(call({**(arguments or {}), **more}))


def test_the_agent_manages_a_job_of_each_kind(rig, agent):
    (rig.profile.scripts / "a.sh").write_text("date")
    cronjob = tool_of(agent)
    for kind, action in {
        "prompt": "prompt",
        "shell": "command",
        "script": "script",
        "message": "text",
    }.items():
        assert cronjob(action="create", name=kind, schedule="every 2h", **{action: "a.sh"})["kind"] == kind
        assert cronjob(action="update", job_id=kind, schedule="0 9 * * *")["next_run_at"].endswith(
            "09:00:00+00:00"
        )
        assert cronjob(action="pause", job_id=kind)["state"] == "paused"
        assert cronjob(action="resume", name=kind)["state"] == "scheduled"
        run_id = cronjob(action="run", job_id=kind)["run_id"]
        assert rig.store.runs.get("default", run_id).job.made_by == "maker"
        assert [job["name"] for job in cronjob(action="list")] == ["maker", kind]
        cronjob(action="remove", job_id=kind)
    with pytest.raises(WakelineError, match="cannot run itself"):
        cronjob(action="run", job_id="maker")


def test_a_made_job_inherits_from_its_maker(rig, agent, webhook, tmp_path):
    given = {
        "cwd": str(tmp_path),
        "image": "mine",
        "network": "none",
        "deliver": webhook.target,
        "alert_to": f"{webhook.target}-alerts",
        "model": "big",
    }
    cronjob = tool_of(agent, **given, toolsets="web,cronjob", budget=500, env_allowlist="A")
    cronjob(PROMPT)
    job = rig.job("made").job
    assert {name: getattr(job, name) for name in given} == given
    assert (job.toolsets, job.budget.run_tokens, job.env_allowlist) == (("web",), 500, ("A",))


@pytest.mark.parametrize(
    ("maker", "asked", "field"),
    [
        ({}, {**SHELL, "runtime": "host"}, "runtime"),
        ({}, {**SHELL, "cwd": "/tmp"}, "cwd"),
        ({}, {**SHELL, "cwd": "sub"}, "cwd"),
        ({"cwd": "sub"}, {**SHELL, "cwd": "."}, "cwd"),
        ({}, {**SHELL, "mounts": ["~/.ssh"]}, "mounts"),
        ({"mounts": "/tmp:/data"}, {**SHELL, "mounts": ["/tmp:/data:rw"]}, "mounts"),
        ({}, {**SHELL, "env_allowlist": ["OPENAI_API_KEY"]}, "env_allowlist"),
        ({}, {**SHELL, "deliver": "webhook:http://127.0.0.1:1/x"}, "deliver"),
        ({}, {**SHELL, "command": None, "script": "../.env"}, "script"),
        ({}, {**SHELL, "command": None, "script": "/tmp/x.sh"}, "script"),
        *(
            ({}, {**SHELL, name: "host"}, name)
            for name in ("network", "image", "queue", "made_by", "made_env", "manage_jobs")
        ),
        ({"toolsets": "cronjob"}, SHELL, "kind"),
        ({"toolsets": "cronjob"}, {**PROMPT, "shell": "/bin/sh"}, "shell"),
        ({}, {**PROMPT, "model": "unlisted"}, "model"),
        ({"toolsets": "cronjob"}, {**PROMPT, "verify": "date"}, "verify"),
        ({"toolsets": "cronjob"}, {**SHELL, "command": None, "text": "hi", "verify": "date"}, "verify"),
        ({}, {**SHELL, "command": None, "text": "hi", "verify": "date", "runtime": "host"}, "runtime"),
        ({}, {**SHELL, "alert_to": "webhook:http://127.0.0.1:1/x"}, "alert_to"),
        (
            {"alert_to": "webhook:http://127.0.0.1:1/x"},
            {**SHELL, "deliver": "webhook:http://127.0.0.1:1/x"},
            "deliver",
        ),
        ({"toolsets": "cronjob,web"}, {**PROMPT, "toolsets": ["terminal"]}, "toolsets"),
        ({}, {**PROMPT, "context_from": "owners"}, "context_from"),
        ({}, {**PROMPT, "schedule": "every 1s"}, "schedule"),
    ],
)
@pytest.mark.parametrize("by", ["create", "update"])
def test_a_made_job_never_has_more_than_its_maker(rig, agent, maker, asked, field, by):
    (rig.profile.workspace / "sub").mkdir()
    rig.create(id="owners")
    cronjob = tool_of(agent, **maker)
    if by == "update":
        cronjob(PROMPT)
    before = rig.job("made")
    with pytest.raises(WakelineError, match=f"^{field}: "):
        cronjob(asked, action=by)
    assert rig.job("made") == before


FALLBACKS = """fallbacks: [big, {model: keyless, provider: anthropic},
  {model: remote, provider: hermes, api_key: some-key, base_url: 'http://127.0.0.1:1'}]"""


def tool_with_fallbacks(agent, **fields):
    agent.configure(model=FALLBACKS)
    return cronjob_tool(Grant(agent.rig.context, agent.create(id="maker", manage_jobs=True, **fields).job))


def test_the_agent_chooses_among_the_models_that_are_set_up(rig, agent, model):
    tool = tool_with_fallbacks(agent, model="own")
    assert tool.schema["properties"]["model"]["description"].endswith(": own, small, big.")
    assert json.loads(tool.call(PROMPT | {"model": "big"}))["model"] == "big"
    agent.run("done", job_id="made")
    tool.call({"action": "update", "job_id": "made", "model": "small"})
    agent.run("done", job_id="made")
    assert [request.model for request in model.requests] == ["big", "small"]


@pytest.mark.parametrize("name", ["unlisted", "keyless", "remote"])
def test_any_other_model_is_refused_with_the_choices(rig, agent, name):
    with pytest.raises(WakelineError, match=r"^model: .*one of these: small, big\."):
        tool_with_fallbacks(agent).call(PROMPT | {"model": name})
    assert rig.job("made") is None


@pytest.mark.parametrize(
    ("settings", "budget"),
    [("budget: {monthly_cost: 5}", None), ("", {"run_cost": 1})],
    ids=["profile", "maker"],
)
def test_under_a_cost_budget_a_model_of_unknown_price_cannot_be_chosen(rig, agent, settings, budget):
    fallbacks = """fallbacks: [big, {model: free, price: {input: 0, output: 0}},
      {model: claude-haiku-4-5, provider: anthropic, api_key: k}, {model: a/b, provider: openrouter, api_key: k}]"""
    agent.configure(settings, model=fallbacks)
    tool = cronjob_tool(Grant(rig.context, agent.create(id="maker", manage_jobs=True, budget=budget).job))
    with pytest.raises(WakelineError, match=r"these: small, free, claude-haiku-4-5, a/b\..*needs a `price`"):
        tool.call(PROMPT | {"model": "big"})
    assert json.loads(tool.call(PROMPT | {"model": "free"}))["model"] == "free"


def test_a_maker_on_a_plain_model_cannot_choose_the_profiles_remote_agent(rig, agent, model):
    rig.configure(
        "model: {provider: hermes, default: remote, api_key: some-key, base_url: 'http://127.0.0.1:1', "
        f"fallbacks: [{{model: small, base_url: '{model.url}'}}]}}"
    )
    tool = cronjob_tool(Grant(rig.context, agent.create(id="maker", model="small").job))
    with pytest.raises(WakelineError, match=r"^model: .*one of these: small\."):
        tool.call(PROMPT | {"model": "remote"})


def test_an_owners_job_with_another_model_stays_out_of_reach(rig, agent):
    agent.configure(model=FALLBACKS)
    agent.create(id="owners", model="big")
    with pytest.raises(WakelineError, match="Only its owner"):
        tool_with_fallbacks(agent).call({"action": "update", "job_id": "owners", "model": "small"})


def test_the_agent_chooses_the_shell_of_a_command(agent):
    made = tool_with_fallbacks(agent, model="big").call(SHELL | {"command": "echo $0", "shell": "/bin/sh"})
    assert json.loads(made)["shell"] == "/bin/sh"
    assert agent.run(job_id="made").stdout.strip() == "/bin/sh"


def test_the_owner_can_allow_more(rig, agent, webhook):
    cronjob = tool_of(
        agent, f"agent: {{allow: {{host: true, dirs: /tmp, env: A, targets: '{webhook.target}'}}}}"
    )
    cronjob(SHELL, runtime="host", cwd="/tmp", env_allowlist=["A"], deliver=webhook.target)
    assert (rig.job("made").job.runtime, rig.job("made").job.silent) == ("host", False)


@pytest.mark.parametrize("action", ["update", "pause", "remove", "run"])
def test_a_job_with_more_than_the_run_is_out_of_its_reach(rig, agent, action):
    cronjob = tool_of(agent)
    before = rig.create(id="owners", name="curl -u me:pw", command="curl -u me:pw", runtime="host")
    with pytest.raises(WakelineError, match="Only its owner"):
        cronjob(action=action, job_id="owners", command="other")
    assert (rig.job("owners").job, rig.job("owners").state, rig.broker) == (before.job, "scheduled", [])
    assert "me:pw" not in json.dumps(cronjob(action="list"))


def test_a_made_job_makes_none_and_spends_its_makers_budget(rig, agent, model):
    agent.configure("agent: {manage_jobs: true}")
    agent.create(budget={"daily_tokens": 300})
    agent.run(Call("cronjob", PROMPT), "made it")
    assert agent.run("first", job_id="made").status == "succeeded"
    assert "cronjob" not in model.requests[-1].tools
    assert [agent.run(job_id=job_id).reason for job_id in ("made", "job")] == ["budget"] * 2


def test_an_owners_variables_are_out_of_reach(rig, agent):
    cronjob = tool_of(agent)
    rig.create(id="backup", env={"API_TOKEN": "the owner's"})
    with pytest.raises(WakelineError, match="Only its owner"):
        cronjob(action="update", job_id="backup", command="echo $API_TOKEN > got")


def test_a_run_cannot_multiply_its_model_calls(rig, agent):
    cronjob = tool_of(agent)
    with pytest.raises(WakelineError, match="cannot change itself"):
        cronjob(action="update", job_id="maker", schedule="every 1s")
    for more in ({"retries": 100}, {"timeout": "30d"}, {"overlap": "allow"}):
        with pytest.raises(WakelineError, match="more than this run"):
            cronjob(PROMPT | more)
    cronjob(PROMPT)
    with pytest.raises(WakelineError, match="5 others at most"):
        for _ in range(6):
            cronjob(action="run", job_id="made")


def test_a_makers_new_budget_binds_the_jobs_that_it_has_made(rig, agent):
    agent.create(manage_jobs=True)
    agent.run(Call("cronjob", PROMPT), "made it")
    jobs.update_job(rig.context, "job", {"budget": {"daily_tokens": 100}})
    assert agent.run(job_id="made").reason == "budget"


WAKE = {"action": "create", "id": "made", "schedule": "1h", "note": "Look."}
# All that the owner can add to a job and the agent cannot: the job, and the owner's edit.
GRANTS = [
    (SHELL, {"env": {"TOKEN": "the owner's"}}),
    ({**SHELL, "env": {"TOKEN": "fill me in"}}, {"env": {"TOKEN": "the owner's"}}),
    ({**SHELL, "command": None, "text": "hi"}, {"env": {"TOKEN": "the owner's"}}),
    (SHELL, {"env_allowlist": "TOKEN"}),
    (SHELL, {"mounts": "/tmp:/data"}),
    (SHELL, {"cwd": "/tmp"}),
    (SHELL, {"runtime": "host"}),
    (SHELL, {"runtime": "host", "keep_children": True}),
    (SHELL, {"image": "other"}),
    (SHELL, {"network": "host"}),
    (SHELL, {"memory": "4g"}),
    (SHELL, {"cpus": 8}),
    (SHELL, {"queue": "other"}),
    (SHELL, {"deliver": "origin", "origin": "webhook:http://127.0.0.1:1/x"}),
    (SHELL, {"alert_to": "webhook:http://127.0.0.1:1/x"}),
    ({**SHELL, "command": None, "text": "hi", "verify": "true"}, {"cwd": "/tmp"}),
    (PROMPT, {"toolsets": "web"}),
    (PROMPT, {"model": "big"}),
    (PROMPT, {"budget": "9m"}),
    (PROMPT, {"context_from": "owners"}),
    (WAKE, {"session": "the-owners"}),
]


def test_each_field_declares_the_agents_reach():
    assert FIELDS.keys() == Job.model_fields.keys()


def test_each_trigger_declares_the_agents_reach():
    models = get_args(get_args(Schedule)[0])
    kinds = {kind for model in models for kind in get_args(model.model_fields["kind"].annotation)}
    assert TRIGGERS.keys() == kinds


def test_the_tool_offers_only_fields_that_the_agent_may_set():
    offered = CronjobArguments.model_fields.keys() - {"action", "job_id"}
    assert {name for name in offered if not isinstance(FIELDS[name], Sets)} == set()


@pytest.mark.parametrize(("table", "name"), [(FIELDS, "urgent"), (TRIGGERS, "event")])
@pytest.mark.parametrize("declared", [True, False])
def test_what_is_barred_or_undeclared_is_out_of_reach(rig, agent, monkeypatch, table, name, declared):
    cronjob = tool_of(agent, urgent=True)
    rig.create("event deploy", id="owners", urgent=True)
    cronjob(action="pause", job_id="owners")
    if declared:
        monkeypatch.setitem(table, name, Barred())
    else:
        monkeypatch.delitem(table, name)
    with pytest.raises(WakelineError, match="Only its owner"):
        cronjob(action="resume", job_id="owners")
    with pytest.raises(WakelineError, match="more than this run"):
        cronjob(SHELL, schedule="event deploy", urgent=True)


def test_the_agent_sets_and_sees_what_success_is(agent, webhook):
    cronjob = tool_of(agent, deliver=webhook.target)
    given = {"verify": "true", "pipefail": True, "always_send": True, "alert_after": 2, "wait_for_outage": 0}
    made = cronjob(SHELL, **given, expect_every="2h", alert_to=webhook.target)
    assert made.items() >= (given | {"expect_every": 7200, "alert_to": shown_target(webhook.target)}).items()


def test_the_agent_cannot_get_round_the_verify_of_its_own_job(rig, agent):
    agent.create(manage_jobs=True, verify="false", name="Backup")
    run = agent.run(
        Call("cronjob", {"action": "update", "job_id": "Backup", "verify": "true"}),
        Call("cronjob", {"action": "remove", "job_id": "job"}),
        Call("cronjob", {**PROMPT, "id": "job", "verify": "true"}),
        "Done.",
    )
    assert [call.ok for call in run.tool_calls] == [False, False, False]
    assert (run.status, rig.job().job.verify) == ("failed", "false")


@pytest.mark.parametrize(("made", "edit"), GRANTS)
def test_what_the_owner_adds_to_a_made_job_takes_it_out_of_its_makers_reach(rig, agent, made, edit):
    cronjob = tool_of(agent, toolsets="cronjob,terminal")
    rig.create(id="owners")
    cronjob(made)
    cronjob(PROMPT, id="reader", context_from="made")
    jobs.update_job(rig.context, "made", edit)
    before = rig.job("made")
    for action in ("update", "run", "resume", "remove"):
        with pytest.raises(WakelineError, match="Only its owner"):
            cronjob(action=action, job_id="made", command="env")
    for source in ("made", "reader"):
        with pytest.raises(WakelineError, match=r"^context_from: "):
            cronjob(PROMPT, id="another", context_from=source)
    assert rig.job("made") == before


def test_the_agent_keeps_a_job_whose_variables_are_its_own(rig, agent):
    cronjob = tool_of(agent, env={"SHARED": "1"})
    cronjob(SHELL)
    cronjob(action="update", job_id="made", env={"A": "1"})
    cronjob(action="update", job_id="made", env={"B": " 2 "})
    jobs.update_job(rig.context, "made", {"schedule": "2h", "env": {"TOKEN": "the owner's"}})
    jobs.update_job(rig.context, "made", {"env": {"TOKEN": None, "A": None}})
    exported = rig.job("made").exported()
    jobs.remove_job(rig.context, "made")
    imports.import_jobs(rig.context, exported, "export")
    cronjob(action="update", job_id="made", command="env")
    assert rig.job("made").job.env.keys() == {"SHARED", "B"}


def test_a_variable_that_the_owner_adds_during_the_agents_edit_stops_it(rig, agent, monkeypatch):
    cronjob, update = tool_of(agent), jobs.update_job
    cronjob(SHELL)

    def after_the_owner(*given, **more):
        update(rig.context, "made", {"env": {"TOKEN": "the owner's"}})
        return update(*given, **more)

    monkeypatch.setattr(jobs, "update_job", after_the_owner)
    with pytest.raises(WakelineError, match=r"^env: 'TOKEN' is more"):
        cronjob(action="update", job_id="made", command="env")
    assert rig.job("made").job.command == "date"


@pytest.mark.parametrize(
    ("schedule", "hidden"),
    [
        ("file a.log", False),
        ("file ../SOUL.md", True),
        ("process init", True),
        ("url http://127.0.0.1:9/", True),
        ("feed https://example.org/a", False),
        ("feed https://example.org/a http://127.0.0.1:9/", True),
        ("calendar a.ics", True),
    ],
)
def test_an_owners_watcher_is_hidden_if_the_agent_could_not_look_there(rig, agent, schedule, hidden):
    cronjob = tool_of(agent)
    rig.create(schedule, text="It changed.")
    assert cronjob(action="list")[-1].get("owner_only", False) == hidden


def test_the_agent_is_warned_of_a_time_that_is_probably_not_meant(agent):
    cronjob = tool_of(agent)
    made = cronjob(action="create", schedule="daily at 3 Tokyo time", text="tea")
    assert made["tz"] == "Asia/Tokyo"
    assert "write 'daily at 15:00 Tokyo time'" in made["warnings"][0]
    assert "warnings" not in cronjob(action="update", job_id=made["id"], schedule="daily at 15:00")


@pytest.mark.parametrize("entry", [{"schedule": "hook", "command": "true"}, {"schedule": "ping @daily"}])
def test_the_agent_makes_no_hook_and_no_ping(agent, entry):
    with pytest.raises(WakelineError, match="more than this run"):
        tool_of(agent)(action="create", **entry)
