"""Scoped tokens, against the real server."""

import re

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from console.web.access import Visitor, WebAccess
from console.web.api.fastapi_compat import first_matching_path
from console.web.route_scopes import SCOPE_OF_ROUTE
from console.web.tokens import SCOPES, ScopedTokens
from tests.support.api import app_for
from wakeline.common.errors import BadInput, NotFound

PAGE = {"Accept": "text/html"}
PUBLIC = ("/healthz", "/login", "/static/", "/files/")


def bearer(site, scope):
    _, secret = site.access.scoped_tokens.create(scope, scope)
    return {"Authorization": f"Bearer {secret}"}


def test_a_token_gets_only_the_routes_of_its_scope(rig, site):
    rig.create()
    app = app_for(rig)
    contexts = list(iter_route_contexts([*app.pages.routes, *app.load_api().routes]))
    routes = {(method, route.path) for route in contexts for method in route.methods or ("GET", "POST")}
    assert SCOPE_OF_ROUTE.keys() <= {f"{method} {path}" for method, path in routes}
    for rank, scope in enumerate(SCOPES):
        headers = bearer(site, scope)
        for method, path in routes:
            if not path.startswith(PUBLIC):
                status = site.stranger.request(
                    method, re.sub(r"{\w+}", "job", path), headers=headers
                ).status_code
                is_allowed = SCOPE_OF_ROUTE.get(f"{method} {path}") in SCOPES[: rank + 1]
                assert status in ((200, 202, 303, 404, 422) if is_allowed else (403,)), (scope, method, path)
    assert rig.statuses() == ["queued"]
    assert {route for route in SCOPE_OF_ROUTE if not route.startswith("GET ")} == {
        "POST /logout",
        "POST /api/v1/jobs/{job}/run",
    }


def test_a_new_route_does_not_pass_as_one_that_it_resembles():
    app = FastAPI()
    app.get("/runs/search")(lambda: None)
    app.get("/runs/{run_id}")(lambda run_id: None)
    found = [first_matching_path(app.routes, "GET", path) for path in ("/runs/search", "/runs/a1", "/other")]
    assert found == ["/runs/search", "/runs/{run_id}", None]


def test_a_run_token_cannot_get_past_a_question(rig, site):
    rig.create(approval=True)
    headers = bearer(site, "run")
    run_id = site.stranger.post("/api/v1/jobs/job/run", headers=headers).json()["id"]
    assert site.stranger.post(f"/api/v1/runs/{run_id}/approve", headers=headers).status_code == 403
    assert rig.statuses() == ["queued"]


def test_a_read_token_finds_no_secret(rig, site, webhook):
    webhook.answer = lambda post: 404
    target = f"{webhook.target}?key=hidden-in-target"
    rig.create(command="echo hidden-in-command", verify="echo hidden-in-verify", env={"A": "hidden-in-env"},
               deliver=target, alert_to=target, silent=False)  # fmt: skip
    run = rig.result("hello", code=1)
    url = f"http://127.0.0.1:{site.url.rpartition(':')[2]}/page?key=hidden-in-url"
    rig.create({"kind": "url", "subject": url, "headers": {"X-Key": "hidden-in-header"}}, id="page")
    rig.create({"kind": "command", "subject": "echo hidden-in-watcher"}, id="probe", text="hidden-in-text")
    rig.configure("model: {default: m, base_url: 'http://127.0.0.1:1/v1'}")
    rig.create(id="wake", note="hidden-in-note", deliver=target)
    rig.create("after job", id="next", params={"file": "hidden-in-default"})
    headers = bearer(site, "read")
    assert "hidden-in-env" in site.owner.get("/api/v1/jobs").text

    for route in SCOPE_OF_ROUTE:
        method, template = route.split()
        template = template.replace("{run_id}", run.id).replace("/search", "/search?text=hello")
        paths = {re.sub(r"{\w+}", job_id, template) for job_id in ("job", "page", "probe", "wake", "next")}
        for path in paths if method == "GET" else ():
            answer = site.stranger.get(path, headers=headers | PAGE)
            assert answer.status_code == 200 and re.findall(r"hidden-in-\w+", answer.text) == [], path
    assert "job-job" in site.owner.get("/jobs?q=hidden-in-c").text
    assert "job-job" not in site.stranger.get("/jobs?q=hidden-in-c", headers=headers).text
    job = site.stranger.get("/api/v1/jobs/job", headers=headers).json()
    assert (job["env"], job["command"], job["last_status"]) == ({"A": "***"}, "***", "failed")


def test_a_scoped_session_stays_scoped_and_ends_with_its_token(site):
    tokens = site.access.scoped_tokens
    wall, _ = tokens.create("wall", "read")
    link, browser = site.access.login_link(site.url, Visitor(wall)), site.owner
    assert browser.get(link).status_code == 303  # it replaces the owner's session
    assert site.access.cookie in browser.get("/", headers={"X-Refresh": "1"}).headers["set-cookie"]
    assert browser.get("/login").status_code == 303
    assert [browser.get(path).status_code for path in ("/", "/new", "/api/v1/export")] == [200, 403, 403]
    assert site.stranger.get(link.removesuffix(".wall")).status_code == 401

    tokens.revoke("wall")
    tokens.create("wall", "read")
    assert browser.get("/").headers["location"] == "/login"
    assert site.stranger.get(link).status_code == 401


def test_the_login_form_takes_a_read_token_but_not_one_for_metrics(site):
    secrets = [site.access.scoped_tokens.create(scope, scope)[1] for scope in ("metrics", "read")]
    assert [site.stranger.post("/login", data={"token": each}).status_code for each in secrets] == [401, 303]


def test_a_damaged_file_lets_only_the_owner_in(rig, site):
    headers = bearer(site, "read")
    (rig.home.state / "tokens.json").write_text("[{")
    assert site.stranger.get("/api/v1/jobs", headers=headers).status_code == 401
    assert site.owner.get("/api/v1/jobs").status_code == 200


def test_tokens_are_kept_without_their_secrets(rig):
    tokens = ScopedTokens(rig.home)
    token, secret = tokens.create("wall", "read")
    assert secret not in (rig.home.state / "tokens.json").read_text()
    assert WebAccess(rig.home).visitor_with_token(secret) == Visitor(token)
    assert WebAccess(rig.home).visitor_with_token(token.digest) is None
    for name, scope, cause in (
        ("wall", "run", "already"),
        ("a.b", "run", "name"),
        ("new", "metric", "metrics"),
    ):
        with pytest.raises(BadInput, match=cause):
            tokens.create(name, scope)
    with pytest.raises(NotFound, match="Did you mean 'wall'"):
        tokens.revoke("wal")


def test_no_token_gets_the_url_of_a_hook(rig, site):
    rig.create("hook")
    headers = bearer(site, SCOPES[-1])
    assert site.stranger.get("/jobs/job/hook", headers=headers).status_code == 403
    for path in ("/jobs/job/hook/rotate", "/api/v1/jobs/job/hook"):
        assert site.stranger.post(path, headers=headers).status_code == 403
