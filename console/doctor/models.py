"""Checks a profile's models: that their servers list them, their context size, and on request a real answer."""

from collections.abc import Iterator
from functools import partial

from console.doctor.result import CheckResult, guarded
from wakeline.common.errors import WakelineError, suggestion
from wakeline.common.masking import shown_url
from wakeline.config.home import Profile
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.context_size import context_size
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import Endpoint, endpoints
from worker.public import try_model

# Wakeline's instructions and tools take about 3,000 tokens, and one tool's answer may take 10,000.
_ENOUGH_CONTEXT = 16_384


def examine_models(profile: Profile, *, ask: bool) -> Iterator[CheckResult]:
    if not profile.settings.model.default:
        yield CheckResult("model", "ok", "none is set up, and only prompt jobs need one")
        return
    left_out: list[str] = []
    for endpoint in endpoints(profile, report=left_out.append):
        listing = guarded("model", partial(_listing, endpoint))
        yield from listing
        if listing[0].status != "failed":
            yield from examine_context(endpoint)
        if ask:
            yield from examine_request(profile, endpoint)
    yield from (CheckResult("model", "failed", problem) for problem in left_out)


def _listing(endpoint: Endpoint) -> Iterator[CheckResult]:
    names = list_models(endpoint)
    where = shown_url(endpoint.base_url)
    agent = AGENTS.get(endpoint.protocol)
    if agent and endpoint.model in (agent.model, *names):
        yield CheckResult("model", "ok", f"{agent.name} at {where}")
    elif endpoint.model in names or f"{endpoint.model}:latest" in names:
        yield CheckResult("model", "ok", f"{endpoint.model} at {where}")
    else:
        # This is only a warning, because an alias works without being listed.
        fix = suggestion(endpoint.model, names) or "Check its name and `model.base_url`."
        yield CheckResult("model", "warning", f"{where} does not list {endpoint.model}", fix)


def examine_context(endpoint: Endpoint) -> list[CheckResult]:
    """Empty for a hosted model, whose context is fixed, and for a server that does not tell the size."""
    if endpoint.protocol != "openai" or endpoint.provider not in ("ollama", "custom"):
        return []
    try:
        size = context_size(endpoint)
    except WakelineError as error:
        detail = f"Ollama did not load {endpoint.model}, so its context size is unknown: {error.cause}"
        return [CheckResult("context", "warning", detail, f"Try `ollama run {endpoint.model}`.")]
    if size is None:
        return []
    detail = f"{endpoint.model} has a context of {size.tokens:,} tokens"
    if size.tokens >= _ENOUGH_CONTEXT:
        return [CheckResult("context", "ok", detail)]
    detail += f", and a job that reads a page or a file may need {_ENOUGH_CONTEXT:,} or more"
    return [CheckResult("context", "warning", detail, size.fix)]


def examine_request(profile: Profile, endpoint: Endpoint) -> list[CheckResult]:
    return guarded("request", partial(_request, profile, endpoint))


def _request(profile: Profile, endpoint: Endpoint) -> Iterator[CheckResult]:
    if endpoint.is_agent:
        name = AGENTS[endpoint.protocol].name
        detail = f"{name} was not asked, because it would take a whole turn with its own tools"
        yield CheckResult("request", "warning", detail, "Run a prompt job to try it.")
        return
    outcome = try_model(endpoint, profile.settings.model.request_timeout)
    yield CheckResult("request", "warning" if outcome.fix else "ok", outcome.detail, outcome.fix)
