"""Checks of what prompt jobs depend on."""

from collections.abc import Iterator
from functools import partial

from console.doctor.finding import CheckResult, guarded
from wakeline.common.errors import suggestion
from wakeline.common.masking import shown_url
from wakeline.config.home import Profile
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import Endpoint, endpoints
from wakeline.plugins import load_plugins
from worker.public import try_mcp_servers


def examine_agent(profile: Profile) -> list[CheckResult]:
    return [*guarded("model", partial(_models, profile)), *_plugins(profile), *_mcp_servers(profile)]


def _models(profile: Profile) -> Iterator[CheckResult]:
    if not profile.settings.model.default:
        yield CheckResult("model", "ok", "none is set up, and only prompt jobs need one")
        return
    left_out: list[str] = []
    for endpoint in endpoints(profile, report=left_out.append):
        yield from guarded("model", partial(_model, endpoint))
    yield from (CheckResult("model", "failed", problem) for problem in left_out)


def _model(endpoint: Endpoint) -> Iterator[CheckResult]:
    names, where = list_models(endpoint), shown_url(endpoint.base_url)
    if (agent := AGENTS.get(endpoint.protocol)) and endpoint.model in (agent.model, *names):
        yield CheckResult("model", "ok", f"{agent.name} at {where}")
    elif {endpoint.model, f"{endpoint.model}:latest"} & set(names):
        yield CheckResult("model", "ok", f"{endpoint.model} at {where}")
    else:
        # An alias works without being listed.
        fix = suggestion(endpoint.model, names) or "Check its name and `model.base_url`."
        yield CheckResult("model", "warning", f"{where} does not list {endpoint.model}", fix)


def _plugins(profile: Profile) -> Iterator[CheckResult]:
    if profile.settings.plugins.enabled:
        problems = load_plugins(profile).problems
        yield from (CheckResult("plugins", "failed", problem) for problem in problems)
        if not problems:
            yield CheckResult("plugins", "ok", ", ".join(profile.settings.plugins.enabled))


def _mcp_servers(profile: Profile) -> Iterator[CheckResult]:
    if profile.settings.mcp_servers:
        tools, lacks = try_mcp_servers(profile)
        yield from (CheckResult("mcp", "failed", lack) for lack in lacks)
        if tools or not lacks:
            yield CheckResult("mcp", "ok", f"tools on offer: {tools}")
