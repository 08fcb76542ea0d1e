"""Generated requests, held to the OpenAPI document. The rig has no worker and no bridge, so nothing runs or is sent."""

import os

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.api import app_for

# Three start a process each, the doctor reaches out, and health is a 503 on the rig. Other tests have them.
NOT_GENERATED = {"doctor", "doctor_ask", "list_plugins", "backup", "health"}
# Not those that compare our refusals with the document's: a valid string may be no schedule, and a number may be text.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# Hardly any generated body is a job, so half of them become one of these with one generated field.
GOOD_BODIES = {
    "create_job": {"schedule": "every 1h", "command": "true"},
    "add_wake": {"when": "in 2h", "note": "look"},
    "turn_wakes_off": {"chat": "local"},
}
EXAMPLES = int(os.environ.get("TEST_API_EXAMPLES", 8))


def fill(rig, webhook):
    """Returns names that exist, so that requests get beyond a 404."""
    rig.configure("model: {default: m, base_url: 'http://127.0.0.1:1/v1'}")
    webhook.answer = lambda post: 404
    rig.create(
        deliver=webhook.target,
        silent=False,
        until="in 30d",
        quiet_hours="01:00-02:00",
    )
    run = rig.result("hello")
    rig.create("event deploy", id="wake", note="look", budget="$1", origin="local:a", deliver="local")
    rig.result("fine", job_id="wake")
    rig.create("@reboot", id="boot")
    rig.home.profile("work").make_folders()
    return {
        "job": "job",
        "run_id": run.id,
        "wake": "wake",
        "message_id": run.deliveries[0].message_id,
        "name": "work",
    }


def try_operation(rig, operation, real, target):
    """Returns whether any request was served."""
    token, statuses = operation.app.state.access.token, []

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]), st.booleans())
    def ask(case, generated_names):
        case.query = {k: v for k, v in (case.query or {}).items() if k not in ("wait", "follow")}
        if not generated_names:
            case.query = {k: v for k, v in case.query.items() if k not in ("profile", "cursor")}
            case.path_parameters = {k: real.get(k, v) for k, v in (case.path_parameters or {}).items()}
            if isinstance(case.body, dict) and (
                good := GOOD_BODIES.get(operation.definition.raw["operationId"])
            ):
                case.body = dict([*case.body.items()][:1]) | good
        if operation.path.endswith("/send"):  # it sends at once, so it is given no target but ours
            fields = case.body if isinstance(case.body, dict) else {}
            case.body = {k: v for k, v in fields.items() if k in ("text", "literal")} | {"target": target}
        headers = {"Authorization": f"Bearer {token}"}
        statuses.append(
            case.call_and_validate(base_url="http://127.0.0.1", headers=headers, checks=CHECKS).status_code
        )
        (rig.home.root / "active_profile").unlink(missing_ok=True)

    ask()
    return min(statuses) < 300


def test_the_document_is_valid_and_every_answer_obeys_it(rig, webhook, monkeypatch, tmp_path):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "none"))
    app, real = app_for(rig), fill(rig, webhook)
    schema = schemathesis.openapi.from_dict(app.load_api().openapi())
    schema.app = app  # so that requests go to it in this process
    schema.validate()
    operations = {o.ok().definition.raw["operationId"]: o.ok() for o in schema.get_all_operations()}
    names = sorted(
        operations.keys() - NOT_GENERATED, key=lambda name: (operations[name].method == "delete", name)
    )
    served = {name for name in names if try_operation(rig, operations[name], real, webhook.target)}
    assert served >= {*GOOD_BODIES, "list_jobs", "list_runs", "list_messages", "ledger", "status", "run_job"}
