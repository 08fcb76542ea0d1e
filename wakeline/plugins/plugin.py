"""Loads one plugin for one profile: all that it registers, or nothing."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.masking import Mask, secret_values
from wakeline.config.home import Profile
from wakeline.plugins import modules
from wakeline.plugins.context import PluginContext
from wakeline.plugins.host import Host
from wakeline.plugins.registrations import Registrations, ToolRegistration
from wakeline.plugins.sources import PluginSource


@dataclass(frozen=True, eq=False)
class Plugin:
    host: Host
    registered: Registrations


def load_plugin(profile: Profile, source: PluginSource) -> Plugin | str:
    """The plugin, or why it did not load."""
    host = Host(source, Mask(secret_values(profile.env, presume=True)))
    registered = Registrations()
    try:
        with host.guarded("loading"):
            _require(source.manifest().requires_env, profile)
            register = _import_register(source, host)
            if not callable(register):
                raise BadInput(f"{source.place} has no register function", "Define register(ctx).")
            host.call("loading", register, PluginContext(source.name, profile, registered))
    except WakelineError as error:
        return host.failure("loading", error)
    finally:
        registered.closed = True
    registered.tools = [tool for tool in registered.tools if _usable(tool, host, profile, registered)]
    return Plugin(host, registered)


def _import_register(source: PluginSource, host: Host) -> object:
    """The plugin's `register`. An entry point may name the function itself instead of its module."""
    if isinstance(source.origin, Path):
        found = modules.import_folder(host.package, source.origin)
    else:
        found = source.origin.load()
    return getattr(found, "register", found)


def _usable(tool: ToolRegistration, host: Host, profile: Profile, registered: Registrations) -> bool:
    """Whether the tool has its variables and passes its own check. If not, the reason joins the problems."""
    try:
        _require(tool.requires_env, profile)
        if tool.check is None or host.call("its check_fn", tool.check):
            return True
        cause = "its check_fn says that it cannot work here."
    except WakelineError as error:
        cause = str(error).removeprefix(host.problem(""))
    registered.problems.append(f"tool {tool.name} is left out: {cause}")
    return False


def _require(variables: tuple[str, ...], profile: Profile) -> None:
    missing = [name for name in variables if name not in profile.credentials]
    if missing:
        raise BadInput(f"it needs {', '.join(missing)}", f"Add that to {profile.env_file}.")
