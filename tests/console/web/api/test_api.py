"""The API's routes, in this process, on the rig."""

import json
import re
import tarfile
from io import BytesIO

import pytest
import typer
from typer.testing import CliRunner

from console.cli.app import build_app
from tests.support.api import answer, api_client, error_of
from tests.support.paths import ROOT
from wakeline.common.errors import StoreUnavailable
from wakeline.model.heartbeats import Service
from wakeline.operations import jobs
from wakeline.store.connection import Connection

DISK = {"id": "disk", "schedule": "0 9 * * *", "command": "df -h"}
MODEL = "model: {default: m, base_url: 'http://127.0.0.1:1/v1'}"


@pytest.fixture
def api(rig, monkeypatch):
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))
    with api_client(rig) as client:
        yield client


def printed(*words):
    return json.loads(CliRunner().invoke(build_app(), [*words, "--json"], catch_exceptions=False).stdout)


def walk(api, url, between=lambda: None):
    pages = []
    while url:
        response = api.get(url)
        pages.append(answer(response))
        url = "next" in response.links and f"http://127.0.0.1{response.links['next']['url']}"
        between()
    return pages


def commands_of(command, words=()):
    children = getattr(command, "commands", {})
    if words and (not children or command.invoke_without_command):
        yield " ".join(words)
    for name, child in children.items():
        yield from commands_of(child, (*words, name))


def test_each_command_has_a_route_or_the_manual_says_why_not(api):
    routes = [route for path in answer(api.get("/openapi.json"))["paths"].values() for route in path.values()]
    served = {command for route in routes for command in route.get("x-commands", ())}
    manual = (ROOT / "docs" / "api.md").read_text()
    section = manual.partition("## Only on the command line")[2].partition("\n## ")[0]
    excused = {
        name for row in re.findall(r"^\| (`.+?) \|", section, re.M) for name in re.findall(r"`(.+?)`", row)
    }
    commands = set(commands_of(typer.main.get_command(build_app())))
    assert commands - excused == served and excused <= commands


def test_the_manual_lists_the_routes_that_there_are(api):
    paths = answer(api.get("/openapi.json"))["paths"]
    routes = {(verb.upper(), re.sub(r"{\w+}", "ID", path)) for path in paths for verb in paths[path]}
    manual = (ROOT / "docs" / "api.md").read_text().replace("/NAME`", "/ID`")
    told = re.findall(r"`(GET|POST|PATCH|DELETE) (/[\w/-]+)", manual)
    assert routes == {(verb, path if path in paths else f"/api/v1{path}") for verb, path in told}


def test_every_route_but_health_wants_the_token(api):
    for path, routes in answer(api.get("/openapi.json"))["paths"].items():
        for verb, route in routes.items():
            status = api.request(
                verb, f"http://127.0.0.1{path}", headers={"Authorization": "Bearer no"}
            ).status_code
            assert (status == 401) == (path != "/healthz") == ("security" in route), path


def test_answers_are_what_the_commands_print(api, rig, webhook):
    rig.configure(MODEL)
    webhook.answer = lambda post: 404
    rig.create(deliver=webhook.target, silent=False)
    rig.result(code=1)
    run = rig.result("hello")
    rig.create("every 1h", id="wake", note="look")
    rig.result("fine", job_id="wake")
    same = {
        "/jobs": "cron list",
        "/jobs/job": "cron show job",
        "/export": "cron export",
        "/next-times?schedule=@daily&after=2090-01-01&tz=Japan": "cron next @daily --after 2090-01-01 --tz Japan",
        "/runs": "runs list",
        "/runs?job=job": "runs list job",
        "/runs?failed=true": "runs list --failed",
        f"/runs/{run.id}": f"runs show {run.id}",
        f"/runs/{run.id}/logs": f"runs logs {run.id}",
        "/outbox": "outbox list",
        "/wakes": "pulse list",
        "/ledger": "pulse ledger",
        "/ledger?wake=wake&chat=local": "pulse ledger wake --chat local",
        "/status": "status",
        "/profiles": "profile list",
    }
    for path, words in same.items():
        assert answer(api.get(path)) == printed(*words.split()) != [], path
    made = printed("cron", "create", "0 9 * * *", "--id", "disk", "--command", "df -h")
    answer(api.delete("/jobs/disk"))
    assert answer(api.post("/jobs", json=DISK), 201) == made


def test_a_job_from_creation_to_removal(api, rig):
    made = answer(api.post("/jobs", json=DISK | {"name": "the disk", "env": {"A": "1", "B": "2"}}), 201)
    assert (
        made["next_times"][0] == "2091-01-01T09:00:00+00:00" and "No beat is working" in made["warnings"][0]
    )
    assert error_of(api.post("/jobs", json=DISK), 422)["field"] == "id"

    changed = answer(
        api.patch("/jobs/the disk", json={"timeout": "1m", "env": {"A": None}, "enabled": False})
    )
    assert (changed["timeout"], changed["env"], changed["state"]) == (60, {"B": "2"}, "paused")
    assert answer(api.patch("/jobs/disk", json={"timeout": None}))["timeout"] == 300
    assert answer(api.post("/jobs/disk/resume"))["state"] == "scheduled"
    shown = answer(api.get("/jobs/disk"))
    assert answer(api.patch("/jobs/disk", json=shown)).items() >= shown.items()
    assert answer(api.post("/jobs/disk/pause"))["state"] == "paused"
    assert answer(api.post("/jobs", json=DISK | {"id": "off", "enabled": False}), 201)["state"] == "paused"
    answer(api.delete("/jobs/disk"))
    assert error_of(api.get("/jobs/disk"), 404)["cause"] == "there is no job 'disk'"


def test_a_pause_can_have_an_end_and_can_hold_all_jobs(api):
    answer(api.post("/jobs", json=DISK), 201)
    assert error_of(api.post("/jobs/disk/pause?until=6"), 422)["field"] == "until"
    assert error_of(api.patch("/jobs/disk", json={"paused_until": "2h"}), 422)["field"] == "paused_until"
    shown = answer(api.post("/jobs/disk/pause?until=2h"))
    assert shown["paused_until"] == "2091-01-01T09:00:00+00:00"
    assert answer(api.patch("/jobs/disk", json=shown))["paused_until"] == shown["paused_until"]
    assert answer(api.post("/pause-all?until=10:00"))[0]["paused_until"] == "2091-01-01T10:00:00+00:00"
    assert answer(api.post("/resume-all"))[0]["paused_until"] == shown["paused_until"]


@pytest.mark.parametrize(
    ("request_line", "body", "status", "field", "words"),
    [
        ("POST /jobs", '{"schedule": "evry 1h", "command": "x"}', 422, "schedule", "evry"),
        ("POST /jobs", '{"schedule": "1h", "comand": "x"}', 422, "comand", "Did you mean 'command'?"),
        ("POST /jobs", '{"schedule": "1h", "command": "x", "enabled": "maybe"}', 422, "enabled", "maybe"),
        ("POST /jobs", '{"schedule": "1h" "command": "x"}', 422, None, "line 1, column 19"),
        ("POST /jobs", '{"schedule": "1h", "command": "\\ud800"}', 422, None, "half of a character"),
        ("POST /jobs", '{"schedule": "1h", "command": "x", "cpus": NaN}', 422, None, "NaN"),
        ("POST /jobs", "[" * 5000 + "]" * 5000, 422, None, "nested"),
        ("POST /jobs", "[]", 422, None, "not a JSON object"),
        ("POST /jobs", "", 422, None, "not a JSON object"),
        ("POST /jobs?profil=work", json.dumps(DISK), 422, "profil", "Did you mean 'profile'?"),
        ("POST /jobs?profile=work", json.dumps(DISK), 422, "profile", "no profile"),
        ("POST /import?dryrun=true", json.dumps(DISK), 422, "dryrun", "Did you mean 'dry_run'?"),
        ("POST /wakes", '{"when": "in 2h"}', 422, "note", "missing"),
        ("POST /events", '{"name": "a b"}', 422, "name", "not an event's name"),
        ("POST /events", '{"name": "a", "paylod": 1}', 422, "paylod", "Did you mean 'payload'?"),
        ("POST /chat", '{"message": " "}', 422, "message", "empty"),
        ("GET /next-times?schedule=1h&after=soon", "", 422, "after", "soon"),
        ("GET /runs?limit=0", "", 422, "limit", "1"),
        ("GET /runs?cursor=jobs.1.a", "", 422, "cursor", "not a cursor"),
        ("GET /runs?job=none", "", 404, None, "no job"),
        ("GET /job", "", 404, None, "no such route"),
        ("PUT /jobs", "", 405, None, "takes no PUT"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named_and_stores_nothing(api, rig, request_line, body, status, field, words):
    error = error_of(api.request(*request_line.split(), content=body), status)
    assert error["field"] == field and words in error["message"]
    assert jobs.list_jobs(rig.context) == []


def test_a_wrong_method_is_told_the_right_ones(api):
    assert api.put("/jobs/job").headers["Allow"] == "DELETE, GET, PATCH"


def test_a_redis_that_is_away_and_a_fault_of_ours_are_json_too(api, monkeypatch):
    for raised, status in ((StoreUnavailable("Redis does not answer"), 503), (KeyError("secret"), 500)):

        def call(*_, raised=raised, **__):
            raise raised

        monkeypatch.setattr(Connection, "call", call)
        assert "secret" not in error_of(api.get("/jobs"), status)["message"]


def test_a_run_is_started_once_followed_and_cancelled(api, rig):
    rig.create()
    first, again = (
        answer(api.post("/jobs/job/run", headers={"Idempotency-Key": "k"}), 202) for _ in range(2)
    )
    assert first["id"] == again["id"] and rig.statuses() == ["queued"]
    assert answer(api.get(f"/runs/{first['id']}?wait=0.01"))["status"] == "queued"
    rig.finish(rig.claim(), "out", 2, stderr="err")
    assert answer(api.post("/jobs/job/run?wait=60", headers={"Idempotency-Key": "k"}))["exit_code"] == 2
    lines = api.get(f"/runs/{first['id']}/logs?follow=true").text.splitlines()
    assert [*map(json.loads, lines)] == [
        {"stream": "stdout", "text": "out"},
        {"stream": "stderr", "text": "err"},
    ]
    assert "already ended" in error_of(api.post(f"/runs/{first['id']}/cancel"), 409)["cause"]

    second = answer(api.post("/jobs/job/run"), 202)["id"]
    assert answer(api.post(f"/runs/{second}/cancel"))["status"] == "cancelled"
    answer(api.delete("/jobs/job"))
    for query in ("failed=true", "failed=true&job=job"):
        assert [run["id"] for run in answer(api.get(f"/runs?{query}"))] == [first["id"]]


def test_a_server_that_stops_ends_waits_with_the_run_and_logs_with_an_error(api, rig):
    rig.create()
    api.app.state.site.stopping.set()
    run = answer(api.post("/jobs/job/run?wait=3600"), 202)
    assert "stopping" in api.get(f"/runs/{run['id']}/logs?follow=true").json()["error"]["cause"]


def test_a_walk_meets_each_item_once_while_the_list_changes(api, rig):
    for number in range(7):
        rig.create(id=f"j{number}", **({"text": "hi"} if number % 2 else {}))
    assert [[job["id"] for job in page] for page in walk(api, "/jobs?kind=shell&limit=2")] == [
        ["j0", "j2"],
        ["j4", "j6"],
    ]
    ids = [rig.result(job_id="j0").id for _ in range(5)]
    pages = walk(api, "/runs?limit=2", lambda: rig.result(job_id="j0"))
    assert [run["id"] for page in pages for run in page] == ids[::-1]

    gone = iter(["j2", "j0", "j1"])  # the first is the one that the cursor names
    pages = walk(api, "/jobs?limit=3", lambda: jobs.remove_job(rig.context, next(gone)))
    assert [job["id"] for page in pages for job in page] == [f"j{number}" for number in range(7)]


def test_the_outbox_is_paged_retried_and_dropped(api, rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    for text, status in (("a", 404), ("b", 404), ("c", 404), ("d", 503)):  # all die in one millisecond
        webhook.answer = lambda post, status=status: status
        rig.result(text)
    messages = [message for page in walk(api, "/outbox?limit=1") for message in page]
    assert sorted((m["status"], m["text"]) for m in messages) == [
        *(("dead", t) for t in "abc"),
        ("pending", "d"),
    ]
    assert answer(api.get("/outbox?status=pending")) == messages[3:]
    assert answer(api.delete(f"/outbox/{messages[3]['id']}"))["status"] == "dead"
    webhook.answer = lambda post: 200
    assert answer(api.post(f"/outbox/{messages[0]['id']}/retry"))["status"] == "pending"
    rig.bridge(600)
    assert webhook.texts() == [messages[0]["text"]]
    error_of(api.post(f"/outbox/{messages[0]['id']}/retry"), 404)


def test_import_reads_yaml_and_what_export_wrote(api, rig):
    text = "jobs:\n- {id: a, schedule: 1h, command: 'true'}\n- {id: b, schedule: never, command: 'true'}\n"
    report = answer(api.post("/import?dry_run=true&tz=Asia/Tokyo", content=text + "#" * 2**21))
    assert [job["tz"] for job in report["jobs"]] == ["Asia/Tokyo"] and "'b'" in report["problems"][0]["where"]
    assert jobs.list_jobs(rig.context) == []
    assert answer(api.post("/import", content=text))["jobs"][0]["change"] == "created"
    assert answer(api.post("/import", content=api.get("/export").content))["jobs"][0]["change"] == "unchanged"


def test_import_reads_a_crontab_and_never_opens_the_host_to_it(api, rig):
    rig.configure(runtime="container")
    settings = rig.profile.config_file.read_text()
    report = answer(api.post("/import", content="5 9 * * 1-5 df -h\n"))
    assert (report["format"], report["jobs"][0]["command"]) == ("crontab", "df -h")
    assert (
        "allow_host" in report["problems"][0]["message"] and rig.profile.config_file.read_text() == settings
    )
    error_of(api.post("/import?format=hermes", content="5 9 * * 1-5 df -h\n"), 422)


def test_wakes(api, rig, webhook):
    rig.configure(MODEL)
    rig.create()
    wake = answer(api.post("/wakes", json={"when": "every 2h", "note": "look", "chat": webhook.target}), 201)
    assert answer(api.get("/wakes", params={"chat": webhook.target}))[0]["id"] == wake["id"]
    assert answer(api.get("/wakes?chat=local")) == []
    assert answer(api.post(f"/wakes/{wake['id']}/pause"))["state"] == "paused"
    assert answer(api.post(f"/wakes/{wake['id']}/resume"))["state"] == "scheduled"
    assert (
        answer(api.post(f"/wakes/{wake['id']}/renew", json={"until": "never"}))["until"]["expires"] == "never"
    )
    assert answer(api.post(f"/wakes/{wake['id']}/renew"))["until"]["expires"] == "never"
    answer(api.post(f"/wakes/{wake['id']}/renew", json={"until": "in 3d"}))
    assert answer(api.post(f"/wakes/{wake['id']}/renew"))["until"]["expires"].startswith("2091-01-15")
    assert answer(api.post("/chat/wakes-off", json={"chat": webhook.target}))["off"]
    rig.tick(7200)
    rig.broker.sort(key=lambda ticket: ticket.job_id != wake["id"])
    rig.claim()
    assert [(entry["status"], entry["reason"]) for entry in answer(api.get("/ledger"))] == [
        ("skipped", "off")
    ]
    assert not answer(api.post("/chat/wakes-on", json={"chat": webhook.target}))["off"]
    error_of(api.delete("/wakes/job"), 404)
    answer(api.delete(f"/wakes/{wake['id']}"))
    assert answer(api.get("/wakes")) == []


def test_events_turns_and_messages(api, rig, webhook):
    rig.create("event deploy", text="Deployed")
    assert answer(api.post("/events", json={"name": "deploy", "payload": {"tag": "v1"}})) == {
        "event": "deploy",
        "watchers": 1,
    }
    assert answer(api.post("/events/deploy", data={"tag": "v2"}))["watchers"] == 1
    rig.tick(1)
    assert '{"tag": "v1"}' in rig.runs()[0].change and "tag=v2" in rig.runs()[0].change

    turn = answer(api.post("/chat", json={"message": "hello"}), 202)
    assert rig.store.runs.get("default", turn["id"]).job.prompt == "hello"

    assert answer(api.post("/send", json={"target": webhook.target, "text": "hi"}))[0]["status"] == "sent"
    webhook.answer = lambda post: 404
    assert answer(api.post("/send", json={"target": webhook.target, "text": "ho"}))[0]["status"] == "dead"
    assert webhook.texts() == ["hi"]


def test_profiles_keep_their_jobs_apart(api, rig):
    rig.create()
    made = answer(api.post("/profiles", json={"name": "work", "clone_all": "default"}), 201)
    assert (made["cloned_from"], made["jobs"][0]["state"]) == ("default", "paused")
    answer(api.post("/jobs?profile=work", json=DISK), 201)
    error_of(api.get("/jobs/disk"), 404)
    answer(api.post("/profiles/work/use"))
    assert answer(api.get("/jobs/disk"))["profile"] == "work"
    assert error_of(api.delete("/profiles/work"), 422)["field"] == "yes"
    assert answer(api.delete("/profiles/work?yes=true"))["removed"]["jobs"] == 2
    assert [(p["name"], p["active"], p["jobs"]) for p in answer(api.get("/profiles"))] == [
        ("default", True, 1)
    ]


def test_a_worker_is_drained_and_resumed(api, rig):
    rig.store.services.heartbeat(
        Service(id="w", kind="worker", machine="attic", pid=1, version="1", seat="s")
    )
    assert answer(api.post("/workers/attic/drain"))[0]["drained"]
    assert answer(api.get("/workers"))[0]["state"] == "draining"
    assert answer(api.post("/workers/w/resume"))[0]["state"] == "working"
    error_of(api.post("/workers/cellar/drain"), 404)


def test_plugins_and_the_doctor_run_in_a_subprocess_so_that_a_plugin_cannot_end_the_server(api, rig):
    rig.configure("plugins: {enabled: [rude]}")
    (rig.profile.plugins / "rude").mkdir()
    (rig.profile.plugins / "rude" / "plugin.yaml").write_text("name: rude")
    code = rig.profile.plugins / "rude" / "__init__.py"
    code.write_text("print('noise')\ndef register(ctx): pass\n")
    checks = {(check["check"], check["status"]) for check in answer(api.get("/doctor"))["checks"]}
    assert checks >= {("plugins", "ok"), ("redis", "ok"), ("services", "failed")}
    assert [(plugin["name"], plugin["status"]) for plugin in answer(api.get("/plugins"))] == [
        ("rude", "loaded")
    ]
    code.write_text("import os\nos._exit(7)\n")
    assert "code 7" in error_of(api.get("/plugins"), 409)["cause"]


def test_a_backup_is_downloaded_and_leaves_nothing_behind(api, rig):
    rig.create()
    (rig.profile.workspace / "big").write_text("x")
    response = api.post("/backup?workspace=false")
    with tarfile.open(fileobj=BytesIO(response.content)) as tar:
        assert "home/config.yaml" in tar.getnames() and "home/workspace/big" not in tar.getnames()
        assert b"wakeline:p:default:job:job" in tar.extractfile("store.json").read()
    assert not list(rig.home.state.glob("download-*"))


def test_a_wake_takes_all_that_its_command_does(api, rig):
    rig.configure(MODEL)
    flags = {p.name for p in typer.main.get_command(build_app()).commands["pulse"].commands["add"].params}
    assert answer(api.get("/openapi.json"))["components"]["schemas"]["NewWake"][
        "properties"
    ].keys() == flags - {"as_json"}
    wake = {"when": "in 2h", "note": "look", "chat": "local", "session": "main"}
    assert answer(api.post("/wakes", json=wake), 201)["session"] == "main"
