"""Prompt jobs against a real model, with real processes. This proves the wire, not the prompts.

The server decodes greedily, but the briefing holds the time and the job's folder, so no reply is matched whole.
"""

import json

import pytest

from tests.real_model.llama_server import LlamaServer, needs_real_model
from tests.support.waiting import until

pytestmark = needs_real_model


@pytest.fixture
def llama():
    with LlamaServer() as server:
        yield server
        print(server.log)


@pytest.fixture
def ask(llama, wakeline, webhook):
    """Runs a prompt job, and checks what holds for any: its success, its delivery and its tokens."""
    model = {"default": llama.model, "provider": "custom", "base_url": f"{llama.url}/v1", "max_tokens": 100}
    wakeline.configure(
        json.dumps({"sandbox": {"runtime": "host"}, "model": model, "agent": {"max_requests": 4}})
    )
    wakeline.up()

    def run_job(prompt, toolsets):
        wakeline.run_once(prompt, "--toolsets", toolsets, "--deliver", webhook.target)
        (run,) = wakeline.runs("job")
        print(f"{run.output!r}\n{run.usage}\n{run.tool_calls}")
        assert (run.status, run.usage.model) == ("succeeded", llama.model)
        until(webhook.texts)
        assert webhook.texts() == [run.output]
        # An estimate, which Wakeline makes when a server reports nothing, would not match.
        assert (run.usage.input_tokens, run.usage.output_tokens) == llama.tokens()
        return run

    return run_job


def test_a_real_models_reply_is_delivered_and_its_tokens_are_recorded(ask):
    run = ask("What is the capital of France?", toolsets="")
    assert "Paris" in run.output
    assert (run.usage.requests, run.tool_calls) == (1, ())


def test_a_real_model_calls_a_tool_and_is_given_its_answer(ask):
    run = ask("Run the command: echo hello", toolsets="terminal")
    call = run.tool_calls[0]
    assert (call.name, call.ok, call.result) == ("terminal", True, "hello\n[exit code 0]")
    assert run.usage.requests > 1 and "hello" in run.output
