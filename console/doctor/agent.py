"""Checks what prompt jobs depend on: models, plugins and MCP servers."""

from collections.abc import Iterator
from functools import partial

from console.command_names import ADDED_AFTER_FIRST_RELEASE
from console.doctor.result import CheckResult, guarded
from wakeline.common.errors import suggestion
from wakeline.common.masking import shown_url
from wakeline.config.home import Profile
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import Endpoint, endpoints
from wakeline.model.slash_names import YIELDING_TO_PLUGINS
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


def _plugins(profile: Profile) -> Iterator[CheckResult]:
    enabled = profile.settings.plugins.enabled
    if not enabled:
        return
    plugins = load_plugins(profile)
    yield from (CheckResult("plugins", "failed", problem) for problem in plugins.problems)
    if not plugins.problems:
        yield CheckResult("plugins", "ok", ", ".join(enabled))
    replaced = [f"wakeline {name}" for name in ADDED_AFTER_FIRST_RELEASE & plugins.cli_commands.keys()]
    replaced += [f"/{name}" for name in YIELDING_TO_PLUGINS & plugins.chat_commands.keys()]
    for command in sorted(replaced):
        detail = f"`{command}` runs a plugin's command, in place of the built-in one"
        fix = (
            "To get the built-in one, rename the plugin's command. `wakeline plugins list` names the plugin."
        )
        yield CheckResult("plugins", "warning", detail, fix)


def _mcp_servers(profile: Profile) -> Iterator[CheckResult]:
    if profile.settings.mcp_servers:
        tool_count, problems = try_mcp_servers(profile)
        yield from (CheckResult("mcp", "failed", problem) for problem in problems)
        if tool_count or not problems:
            yield CheckResult("mcp", "ok", f"tools on offer: {tool_count}")
