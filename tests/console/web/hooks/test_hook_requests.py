import hmac
import json
from base64 import b64encode
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
import yaml

from console.web.hooks.routes import MAX_BODY_BYTES
from tests.support.api import answer, api_client
from tests.support.paths import ROOT
from wakeline.common.errors import BadInput
from wakeline.config.home import write_private
from wakeline.model.hook_requests import signature_fault
from wakeline.operations import alerts, hook_intake, jobs, tries
from wakeline.operations.hooks import hook_address
from wakeline.operations.undo import undo
from wakeline.schedules import as_text, parse_schedule
from wakeline.store.dump import read_dump
from wakeline.store.restoring import restore_dump

SECRET = "It's a Secret to Everybody"
SIGNED = "hook secret ${HOOK_SECRET}"
PUSH = {"ref": "refs/heads/main", "repository": {"name": "wakeline"}, "commits": [{"message": "Mend 한글"}]}


@pytest.fixture(autouse=True)
def _secret(rig):
    write_private(rig.profile.env_file, f'HOOK_SECRET="{SECRET}"\n')


def github(body, delivery="d1", secret=SECRET):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": "push",
        "X-GitHub-Delivery": delivery,
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


def work(agent):
    rig = agent.rig
    rig.tick()
    while rig.broker:
        agent.runner.handle(rig.pop())
        rig.tick()
    rig.bridge()
    return rig.runs()


def test_a_signed_push_starts_a_prompt_job_that_sees_the_whole_body(web, agent, model):
    path = web.job(SIGNED, prompt="Sum it up.")
    body = json.dumps(PUSH | {"commits": [{"message": f"{n} " + "word " * 200} for n in range(20)]})
    model.script("Twenty commits.")
    run_id = answer(web.post(path, content=body, headers=github(body.encode())), 202)["run_id"]
    (run,) = work(agent)
    assert (run.id, run.trigger, run.output) == (run_id, "hook", "Twenty commits.")
    assert f"<data>\n{body}\n</data>" in model.requests[0].said("user")[0]


def test_a_command_gets_the_bytes_and_the_headers_also_in_a_retry(web, agent, rig, tmp_path):
    got, body = tmp_path / "got", bytes(range(256)) * 100
    path = web.job(SIGNED, command=f'cat "$WAKELINE_PAYLOAD" >> {got}; printenv ${{!WAKELINE_HOOK_*}}; false')
    web.post(path, content=body, headers=github(body) | {"X-GitHub-Event": "$(touch x)"})
    alerts.retry(rig.context, work(agent)[0])
    assert [run.stdout for run in work(agent)] == ["application/json\nd1\n$(touch x)\n"] * 2
    assert got.read_bytes() == body * 2


def test_requests_wait_in_order_and_a_repeat_is_the_same_run(web, agent):
    path = web.job("hook", command='cat "$WAKELINE_PAYLOAD"')
    answers = [web.post(path, content=key, headers={"Idempotency-Key": key}).json() for key in "abac"]
    assert answers[2] == {"status": "repeated", "run_id": answers[0]["run_id"]}
    assert [run.stdout for run in work(agent)] == ["a", "b", "c"]


def test_the_published_examples_of_signatures_pass():
    hub = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    then = datetime.fromtimestamp(1614265330, UTC)
    assert signature_fault({"x-hub-signature-256": hub}, b"Hello, World!", SECRET, then) is None
    assert signature_fault({"x-gitlab-token": SECRET}, b"", SECRET, then) is None
    standard = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,old= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    signed = standard, b'{"test": 2432232314}', "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
    assert signature_fault(*signed, then) is None
    assert "5 minutes" in signature_fault(*signed, then.replace(year=2022))


def test_a_secret_that_is_no_base64_is_not_taken_for_an_empty_key():
    signature = b64encode(hmac.digest(b"", b"a.0.", "sha256")).decode()
    headers = {"webhook-id": "a", "webhook-timestamp": "0", "webhook-signature": f"v1,{signature}"}
    assert signature_fault(headers, b"", "!!!???", datetime.fromtimestamp(0, UTC))


@pytest.mark.parametrize(
    "headers", [{}, github(b"{}", secret="other"), github(b"another body"), {"X-Gitlab-Token": b"\xff"}]
)
def test_a_wrong_signature_looks_like_an_unknown_url_and_the_owner_is_told(web, rig, webhook, headers):
    path = web.job(SIGNED, deliver=webhook.target)
    web.post(path, content=b"{}", headers=github(b"{}"))
    wrong, _, unknown = (web.post(to, content=b"{}", headers=headers) for to in (path, path, "/hooks/none"))
    assert (wrong.status_code, wrong.content, wrong.headers) == (404, unknown.content, unknown.headers)
    rig.bridge()
    (told,) = webhook.texts()
    assert "refused a request" in told and len(rig.runs()) == 1


def test_a_secret_that_has_gone_lets_nothing_in(web, rig):
    path = web.job(SIGNED)
    write_private(rig.profile.env_file, "HOOK_SECRET=\n")
    assert web.post(path, headers=github(b"", secret="")).status_code == 404
    assert "HOOK_SECRET" in hook_address(rig.context, rig.job().job).turned_away_why


@pytest.mark.parametrize(
    ("options", "body", "status"),
    [
        ("json ref matching ^refs/heads/main$", json.dumps(PUSH), 202),
        ("json ref matching ^refs/heads/main$", urlencode({"payload": json.dumps(PUSH)}), 202),
        ("json ref matching ^refs/heads/ma$", json.dumps(PUSH), 200),
        ("json ref", '{"zen": "ref"}', 200),
        ("json ref", "[" * 100_000, 200),
        ("json state matching on", "state=on", 202),
        ("""matching '"a": 1'""", '{"a":1}', 202),
        ("matching ^down$", "up\r\ndown\r\n", 202),
        ("matching down", "up", 200),
    ],
    ids=range(9),
)
def test_filters(web, rig, options, body, status):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert web.post(web.job(f"hook {options}"), content=body, headers=form).status_code == status
    assert len(rig.runs()) == (status == 202)


def test_a_body_over_the_limit_is_refused_with_or_without_a_stated_length(web, rig):
    path, most = web.job("hook"), b"x" * MAX_BODY_BYTES
    assert [web.post(path, content=body).status_code for body in (most + b"x", iter([most, b"x"]), most)] == [
        413,
        413,
        202,
    ]
    assert [run.payload.size for run in rig.runs()] == [MAX_BODY_BYTES]


def test_a_full_line_and_a_flood_are_429(web, rig, monkeypatch):
    monkeypatch.setattr(hook_intake, "_MAX_UNFINISHED", 2)
    monkeypatch.setattr(hook_intake, "WINDOW_SECONDS", 3600)
    monkeypatch.setitem(hook_intake._MAX_IN_WINDOW, "hook", 3)
    path = web.job("hook")
    answers = [web.post(path) for _ in range(4)]
    assert [each.status_code for each in answers] == [202, 202, 429, 429]
    assert "waiting" in answers[2].text and "too many requests" in answers[3].text
    assert len(rig.runs()) == len(list((rig.profile.files / "job").iterdir())) == 2


def test_a_paused_job_keeps_its_requests_for_a_retry(web, agent, rig):
    path = web.job("hook", command='cat "$WAKELINE_PAYLOAD"')
    jobs.set_paused(rig.context, "job", True)
    assert web.post(path, content="kept").json()["status"] == "skipped"
    jobs.set_paused(rig.context, "job", False)
    alerts.retry_job(rig.context, "job")
    assert [run.stdout for run in work(agent)] == ["", "kept"]


def test_a_job_that_has_had_its_runs_takes_no_more(web):
    path = web.job("hook", repeat=1)
    assert [web.post(path).status_code for _ in range(2)] == [202, 410]


@pytest.mark.parametrize(
    ("fields", "payload", "text"),
    [
        ({"text": "{{ payload.repository.name }}"}, PUSH, "wakeline"),
        (
            {"text": "{{ payload.items }} {{ payload.a }}"},
            {"items": [True], "a": "{{ 7*7 }}"},
            "[true] {{ 7*7 }}",
        ),
        ({"text": "*{{ payload.a }}*", "format": "markdown"}, {"a": "[x](y)"}, r"*\[x\]\(y\)*"),
        ({"text": "{{ payload.a.b | default('no') }}{% if payload.c %}!{% endif %}"}, {}, "no"),
        ({"text": "{{ payload.a }}"}, {"a": "\ud800"}, "?"),
    ],
)
def test_a_message_is_filled_with_values_that_stay_text(web, agent, fields, payload, text):
    web.post(web.job("hook", **fields), content=json.dumps(payload))
    assert work(agent)[0].output == text


@pytest.mark.parametrize(
    ("text", "cause"), [("{{ payload.nmae }}", "nmae"), ("{{ event.__class__ }}", "unsafe")]
)
def test_a_template_that_cannot_be_filled_fails_its_run(web, agent, text, cause):
    web.post(web.job("hook", text=text), json=PUSH)
    (run,) = work(agent)
    assert run.status == "failed" and cause in run.reason


def test_no_other_job_has_templates(agent, rig):
    rig.create(text="{{ payload.a }}")
    assert agent.run().output == "{{ payload.a }}"


def test_the_recipe_of_a_message_can_be_tried_with_a_body(agent, rig):
    (entry,) = yaml.safe_load((ROOT / "examples/recipes/hook-message.yaml").read_text())["jobs"]
    rig.create("hook", text=entry["text"])
    body = json.dumps({"alerts": [{"status": "firing", "labels": {"alertname": "Disk"}}]})
    run_id = tries.start_try(rig.context, "job", change=body).run.id
    work(agent)
    assert rig.store.runs.get("default", run_id).output.strip() == "Disk is firing."


@pytest.mark.parametrize(
    ("schedule", "fields", "cause"),
    [
        ("hook secret hunter2", {}, "not written into the job"),
        ("hook secret ${UNSET}", {}, "UNSET"),
        ({"kind": "hook", "secrte": "${A}"}, {}, "secret"),
        ("hook matching", {}, "no value"),
        ("hook matching (", {}, "not a pattern"),
        ("hook", {"text": "{{ payload.a "}, "template"),
        ("hook", {"text": "{{ paylod.a }}"}, "payload"),
        ("hook", {"text": "a", "media_lines": True}, "files"),
        ("hook", {"jitter": "5m"}, "no times"),
    ],
)
def test_a_mistake_is_refused_when_the_job_is_saved(rig, schedule, fields, cause):
    with pytest.raises(BadInput, match=cause) as refused:
        rig.create(schedule, **fields)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "text", ["hook", SIGNED + " json a.b matching 'x \"y\" z'", "ping", "ping 0 3 * * 1-5"]
)
def test_a_trigger_reads_back_from_its_text_and_its_export(rig, text):
    zone = rig.profile.settings.zone
    trigger = parse_schedule(text, zone, rig.now)
    for written in (as_text(trigger, zone), trigger.model_dump()):
        assert parse_schedule(written, zone, rig.now) == trigger


def test_the_url_outlasts_an_edit_an_undone_removal_and_a_restore(web, rig):
    path = web.job("hook")
    jobs.update_job(rig.context, "job", {"command": "false"})
    jobs.remove_job(rig.context, "job")
    assert web.post(path).status_code == 404
    undo(rig.context, "job")
    dump = read_dump(rig.store.connection)
    rig.reset()
    restore_dump(rig.store.connection, dump, None)
    assert web.post(path).status_code == 202


def test_the_dashboards_port_takes_hooks_and_shows_the_url_only_when_asked(rig):
    rig.create("hook")
    with api_client(rig) as api:
        old = answer(api.post("/jobs/job/hook"))["path"]
        new = answer(api.post("/jobs/job/hook?rotate=true"))["path"]
        assert new in api.get("http://127.0.0.1/jobs/job/hook").text
        shown = [api.get(path).text for path in ("/jobs", "/jobs/job/history", "http://127.0.0.1/jobs/job")]
        assert new.removeprefix("/hooks/") not in str([shown, jobs.export_jobs(rig.context)])
        del api.headers["Authorization"]
        paths = (old, new, new.replace("hooks", "ping"), f"{new}/jobs")
        assert [api.post(f"http://hooks.example{path}").status_code for path in paths] == [404, 202, 404, 404]
        assert api.get(f"http://127.0.0.1{new}").status_code == 405


def test_the_question_of_a_hook_says_how_to_read_the_request(web, agent):
    web.post(web.job("hook", command="true", approval=True, lock="disk"), json=PUSH)
    (run,) = work(agent)
    assert "What started it:\nA request of" in run.open_question.shown
    assert f"wakeline runs download {run.id}" in run.open_question.shown
