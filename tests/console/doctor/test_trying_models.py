"""The real request that `doctor --ask` and `setup` send to a model."""

import io
import sys

import pytest

from console.doctor.agent import examine_agent
from console.setup.model import set_up_model
from tests.support.model import Call, Fail

ECHO = Call("echo", {"word": "hello"})


def requests_of(rig):
    return [result for result in examine_agent(rig.profile, ask=True) if result.check == "request"]


def test_doctor_spends_nothing_unless_it_is_asked_to(rig, model):
    rig.configure(model.settings())
    assert [(result.check, result.status) for result in examine_agent(rig.profile)] == [("model", "ok")]
    assert model.requests == []


def test_each_model_gets_one_request_with_a_tool(rig, model):
    rig.configure(model.settings("fallbacks: [big]"))
    model.script(ECHO)
    assert [result.status for result in requests_of(rig)] == ["ok", "ok"]
    assert [(request.model, request.tools) for request in model.requests] == [
        ("small", ["echo"]),
        ("big", ["echo"]),
    ]


@pytest.mark.parametrize(
    ("step", "status", "told"),
    [
        (Fail(401, "sk-secret-key is wrong"), "failed", "HTTP 401: *** is wrong. Check its API key"),
        (Fail(402, "no credit"), "failed", "Check the account's credit"),
        (
            Fail(404, "No endpoints found that support tool use"),
            "failed",
            "Choose a model that can call tools",
        ),
        (Fail(503), "failed", "a job would try again"),
        ("<think>Hmm.</think>hello", "warning", "was asked to call a tool, but replied 'hello'"),
        (
            {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]},
            "warning",
            "used up its tokens",
        ),
    ],
)
def test_a_failure_is_explained(rig, model, step, status, told):
    rig.configure(model.settings("api_key: sk-secret-key"))
    model.script(step)
    (result,) = requests_of(rig)
    assert (result.status, len(model.requests)) == (status, 1)
    assert told in result.detail_with_fix()


@pytest.mark.parametrize(
    ("step", "told"),
    [(ECHO, "Good: big called a tool"), (Fail(402, "no credit"), "That did not work: model big: HTTP 402")],
)
def test_setup_tries_the_model_that_it_has_saved(rig, model, monkeypatch, capsys, step, told):
    model.script(step)
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"custom\n{model.url}\nnew-key\nbig\n"))
    set_up_model(rig.profile)
    assert told in capsys.readouterr().out
    assert [(request.model, request.key) for request in model.requests] == [("big", "new-key")]
    assert rig.profile.settings.model.default == "big"
