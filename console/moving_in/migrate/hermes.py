"""Reads a Hermes home for a migration. The home itself is one profile, and each folder in profiles/ another."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.hermes import HermesJobs
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.hermes_scripts import source_of
from console.moving_in.importers.values import fields_of, mapping_of, number, text, words
from console.moving_in.migrate.hermes_models import take_model
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.source_profile import SourceProfile, profile_name
from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, entries_of

_COPIED = ("scripts", "skills", "plugins", "memories", "SOUL.md")
_SIGNS_OF_A_HOME = ("config.yaml", ".env", "cron", "SOUL.md", "profiles")
# The sections of config.yaml that are read. Any other is reported as left behind.
_SETTINGS = (
    "model",
    "providers",
    "custom_providers",
    "fallback_model",
    "fallback_providers",
    "mcp_servers",
    "plugins",
    "timezone",
    "_config_version",
    "agent",
    "terminal",
    "cron",
    "memory",
    "platforms",
)
_TOKENS = {
    "telegram": "TELEGRAM_BOT_TOKEN",
    "discord": "DISCORD_BOT_TOKEN",
    "slack": "SLACK_BOT_TOKEN",
    "matrix": "MATRIX_ACCESS_TOKEN",
}
_HERMES_IMPORT = re.compile(
    r"^\s*(?:from|import) (?:hermes_\w+|agent|tools|gateway|run_agent)\b", re.MULTILINE
)
# The usual ways in which a script refers to the folder above its own.
_PARENT_FOLDER = re.compile(r"parent\.parent|parents\[1\]|[})\"]/\.\.(?![\w.])|(?<![\w./])\.\./")


def read_hermes_home(root: Path, into: str | None) -> list[SourceProfile]:
    """Reads each profile of a Hermes home. `into` names the profile that gets the home's own jobs and files."""
    if not any((root / name).exists() for name in _SIGNS_OF_A_HOME):
        raise BadInput(
            f"{root} is not a Hermes home", "Give the folder that has Hermes's config.yaml and cron/."
        )
    if not into:
        into = profile_name(root.name) if root.parent.name == "profiles" else "default"
    folders = [path for path in sorted(root.glob("profiles/[!.]*")) if path.is_dir()]
    return [
        _read_profile(HermesHome(root), into),
        *(_read_profile(HermesHome(path), profile_name(path.name)) for path in folders),
    ]


def _read_profile(home: HermesHome, name: str) -> SourceProfile:
    root, config = home.root, home.config
    source_profile = SourceProfile(name, root, env=dict(home.env))
    for place in _COPIED:
        source_profile.take(place, root / place)
    if home.unresolved:
        why = "They build on variables of the machine, which this container does not see. Add them to .env."
        source_profile.leave(", ".join(home.unresolved), why)
    source_profile.take_zone(home.zone)
    take_model(source_profile, home)
    take_servers(source_profile, config.get("mcp_servers"))
    _take_plugins(source_profile, home)
    chat_settings = _take_chats(source_profile, config)
    with suppress(BadInput):
        turns = number(fields_of(config.get("agent")).get("max_turns"), "max_turns")
        source_profile.settings["agent"] = {"max_requests": max(1, min(int(turns), 1000))}

    source_profile.leave_settings("config.yaml", config, (*_SETTINGS, *chat_settings))
    parts = {
        "agent": ("max_turns",),
        "terminal": ("backend", "env_passthrough"),
        "cron": ("script_timeout_seconds",),
        "memory": ("provider", "memory_enabled", "user_profile_enabled"),
    }
    for section, read in parts.items():
        source_profile.leave_settings(f"config.yaml, {section}", fields_of(config.get(section)), read)
    why_they_stay = "Conversations, logins and history stay with Hermes."
    source_profile.leave_files(root, (*_COPIED, *_SIGNS_OF_A_HOME), why_they_stay)
    source_profile.leave_files(root / "cron", ("jobs.json",), why_they_stay)
    source_profile.read_jobs = lambda context: _jobs(context, home, source_profile)
    return source_profile


def _jobs(context: Context, home: HermesHome, source_profile: SourceProfile) -> Drafts:
    path = home.root / "cron" / "jobs.json"
    values: list[object] = []
    try:
        if path.exists():
            values = entries_of(read_document(path), str(path))
    except BadInput as error:
        return Drafts(problems=[ImportProblem(str(path), str(error).removeprefix(str(path)).lstrip(":, "))])
    scripts = context.profile.root / "scripts"
    drafts = HermesJobs(context.profile, source_profile.zone, home, scripts).read(values, str(path))
    for draft in drafts.jobs:
        script = draft.entry.get("script")
        if isinstance(script, str):
            source = source_of(home.root / "scripts" / script)
            if re.search(rf"HERMES_HOME|/\.hermes\b|{re.escape(str(home.root))}", source):
                draft.warnings.append(f"Its script uses files in {home.root}, so keep that folder.")
            elif _PARENT_FOLDER.search(source):
                draft.warnings.append(
                    f"Its script may look above its own folder, which is now {context.profile.root}. "
                    f"To run it in its old place, use `cron update --script {home.root / 'scripts' / script}`."
                )
    return drafts


def _take_plugins(source_profile: SourceProfile, home: HermesHome) -> None:
    given = home.config.get("plugins")
    section = {"enabled": given} if isinstance(given, list) else fields_of(given)
    wanted = words(section.get("enabled"))
    memory_provider = text(fields_of(home.config.get("memory")).get("provider"))
    if memory_provider not in ("", "builtin", *wanted):
        wanted.append(memory_provider)
    disabled = words(section.get("disabled"))
    enabled = []
    for name in wanted:
        if name not in disabled and _check_plugin(source_profile, home.root / "plugins", name):
            enabled.append(name)

    taken: dict[str, object] = {}
    if enabled:
        taken["enabled"] = enabled
    entries = _plugin_settings(section)
    if entries:
        taken["entries"] = entries
    if memory_provider in enabled:
        taken["memory"] = {"provider": memory_provider}
    if taken:
        source_profile.settings["plugins"] = taken


def _check_plugin(source_profile: SourceProfile, folder: Path, name: str) -> bool:
    """Whether a plugin can be enabled here. If not, it is reported as left behind."""
    if not re.fullmatch(r"\w[\w.-]{0,127}", name) or not (folder / name).is_dir():
        source_profile.leave(
            f"plugin {name[:60]}", "It is not in plugins/, so it is Hermes's own or a package."
        )
        return False
    if any(_HERMES_IMPORT.search(source_of(path)) for path in (folder / name).glob("*.py")):
        source_profile.leave(
            f"plugin {name}", "It imports Hermes's own modules, so it is copied but not enabled."
        )
        return False
    return True


def _plugin_settings(section: Mapping[str, object]) -> dict[str, object]:
    entries: dict[str, object] = {}
    for name, entry in mapping_of(section.get("entries")).items():
        settings = fields_of(entry).get("settings")
        if isinstance(settings, Mapping):
            entries[str(name)] = {"settings": settings}
    return entries


def _take_chats(source_profile: SourceProfile, config: Mapping[str, object]) -> list[str]:
    """Turns the chat settings of config.yaml into variables, unless .env has them. Returns the keys that it read."""
    read = []
    for name, value in config.items():
        if re.fullmatch(r"[a-z]+_(home_(channel|room|address)(_thread_id)?|allowed_users)", name):
            source_profile.env.setdefault(name.upper(), text(value))
            read.append(name)
    platforms = fields_of(fields_of(config.get("gateway")).get("platforms")) | fields_of(
        config.get("platforms")
    )
    for name, given in platforms.items():
        if name not in _TOKENS:
            source_profile.leave(
                f"config.yaml, platforms: {name[:60]}", "Wakeline reads its chats' settings from .env."
            )
            continue
        fields, prefix = fields_of(given), name.upper()
        home = fields_of(fields.get("home_channel"))
        source_profile.env.setdefault(_TOKENS[name], text(fields.get("token")))
        if text(home.get("chat_id")) and f"{prefix}_HOME_CHANNEL" not in source_profile.env:
            source_profile.env[f"{prefix}_HOME_CHANNEL"] = text(home["chat_id"])
            source_profile.env[f"{prefix}_HOME_CHANNEL_THREAD_ID"] = text(home.get("thread_id"))
        source_profile.leave_settings(
            f"config.yaml, platforms.{name}", fields, ("enabled", "token", "home_channel")
        )
    return read
