"""Checks what prompt jobs depend on: models, plugins and MCP servers."""

from collections.abc import Iterator
from functools import partial

from console.command_names import ADDED_AFTER_FIRST_RELEASE
from console.doctor.models import examine_models
from console.doctor.result import CheckResult, guarded
from console.doctor.transcription import examine_transcription
from wakeline.config.home import Profile
from wakeline.model.slash_names import YIELDING_TO_PLUGINS
from wakeline.plugins import load_plugins
from worker.public import try_mcp_servers


def examine_agent(profile: Profile, *, ask: bool = False) -> list[CheckResult]:
    models = guarded("model", partial(examine_models, profile, ask=ask))
    transcription = guarded("transcription", partial(examine_transcription, profile, ask=ask))
    return [*models, *transcription, *_plugins(profile), *_mcp_servers(profile)]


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
