"""What a model is sent for one trivial prompt job, with each program's default tools."""

import json
import os
import socket
from typing import Any

import yaml

from benchmarks.deployment import Deployment
from benchmarks.environment import ROOT
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.model_server import REPLY, ModelServer
from benchmarks.peer import Program
from benchmarks.stage import Stage, check

Request = dict[str, Any]

_PROMPT = "Wish me a good morning."
_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_HERMES = "hermes-agent's cron"


def _sent_by_wakeline(stage: Stage) -> list[Request]:
    model = ModelServer(stage)
    wakeline = Deployment(stage, model={"default": "small", "base_url": model.url}).up()
    (job,) = wakeline.add("job", 1, {"prompt": _PROMPT})
    wakeline.command("cron", "run", job)
    wakeline.await_runs(1)
    (run,) = wakeline.succeeded(1)
    check(run.output == REPLY, f"Wakeline's run ended with {run.output!r}.")
    return model.requests


def _sent_by_hermes(stage: Stage) -> list[Request]:
    model, home = ModelServer(stage), stage.folder()
    endpoint = {"provider": "custom", "base_url": model.url, "api_key": "none", "context_length": 128_000}
    settings = {
        "model": {"default": "small", **endpoint},
        # Each of these would download something.
        "model_catalog": {"enabled": False},
        "security": {"allow_lazy_installs": False, "tirith_enabled": False},
    }
    (home / "config.yaml").write_text(yaml.safe_dump(settings))
    hermes = Program(stage, "hermes_cron", {"HERMES_HOME": str(home), **_offline(stage)})
    hermes.call("store_prompt", _PROMPT)
    _, succeeded = hermes.call("tick")
    records = [path.read_text() for path in (home / "cron" / "output").rglob("*.md")]
    check(succeeded == 1 and any(REPLY in record for record in records), "Hermes's run has failed.")
    return model.requests


def _offline(stage: Stage) -> dict[str, str]:
    """The variables that keep a Python program, and the programs that it starts, on this machine."""
    closed = stage.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))  # it does not listen, so it is a proxy that refuses all
    proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
    return {
        "PYTHONPATH": str(ROOT / "tests" / "support" / "offline"),
        **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
    }


def _message_texts(requests: list[Request]) -> list[str]:
    texts = [message["content"] for request in requests for message in request["messages"]]
    check(all(isinstance(text, str) for text in texts), "A message is not plain text.")
    check(any(_PROMPT in text for text in texts), "The model was not sent the prompt.")
    return texts


def _tool_schemas(requests: list[Request]) -> list[str]:
    return [json.dumps(tool, ensure_ascii=False) for request in requests for tool in request.get("tools", [])]


def measure(stage: Stage) -> Row:
    # The tokenizer is a download, so it gets the user's cache and network settings.
    counter = Program(stage, "token_count", os.environ)
    totals: dict[str, list[float]] = {}
    facts: dict[str, float] = {}
    for name, requests in ((OURS, _sent_by_wakeline(stage)), (_HERMES, _sent_by_hermes(stage))):
        schemas = _tool_schemas(requests)
        check(schemas, f"{name} offered no tools.")
        in_messages = counter.call("count", _TOKENIZER, _message_texts(requests))
        in_schemas = counter.call("count", _TOKENIZER, schemas)
        totals[name] = [in_messages + in_schemas]
        facts |= {
            f"{name}: requests": len(requests),
            f"{name}: tools": len(schemas),
            f"{name}: tokens in messages": in_messages,
            f"{name}: tokens in tool schemas": in_schemas,
        }
    comparison = Comparison(
        work="Input tokens of one trivial prompt job with default tools",
        unit="tokens",
        ours=totals.pop(OURS),
        peers=totals,
        goal="times as much at most",
        target=0.2,
    )
    return Row(comparisons=[comparison], facts=facts)
