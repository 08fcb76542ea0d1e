"""Reads a Hermes home for a migration. The home itself is one profile, and each folder in profiles/ another."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.hermes import BOT_CHAT_SCRIPT, HermesJobs
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.hermes_rights import CARRIED_CRON_SETTINGS, dangerous_commands
from console.moving_in.importers.hermes_scripts import source_of
from console.moving_in.importers.values import fields_of, mapping_of, number, text, words
from console.moving_in.migrate.hermes_models import take_model
from console.moving_in.migrate.hermes_webhooks import SUBSCRIPTIONS, HermesWebhooks
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.search import take_search
from console.moving_in.migrate.source_profile import JOB_SCRIPTS, SourceProfile, profile_name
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
    "approvals",
    "command_allowlist",
    "web",
    "platform_toolsets",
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
    zone = source_profile.take_zone(home.zone)
    if zone:
        source_profile.zone, source_profile.zone_is_assumed = zone, False
    take_model(source_profile, home)
    take_servers(source_profile, config.get("mcp_servers"))
    _take_plugins(source_profile, home)
    chat_settings = _take_chats(source_profile, home)
    with suppress(BadInput):
        turns = number(fields_of(config.get("agent")).get("max_turns"), "max_turns")
        source_profile.set_in("agent", max_requests=max(1, min(int(turns), 1000)))
    _take_approvals(source_profile, home)
    source_profile.env |= HermesWebhooks(home).variables()
    web = home.section("web")
    take_search(source_profile, text(web.get("search_backend") or web.get("backend")))

    source_profile.leave_settings("config.yaml", config, (*_SETTINGS, *chat_settings))
    parts = {
        "agent": ("max_turns", "reasoning_effort", "disabled_toolsets"),
        "terminal": ("backend", "env_passthrough", "docker_network"),
        "web": ("backend", "search_backend"),
        "platform_toolsets": ("cron", "webhook"),
        "cron": (*CARRIED_CRON_SETTINGS, "catch_up_missed"),
        "memory": ("provider", "memory_enabled", "user_profile_enabled"),
    }
    for section, read in parts.items():
        source_profile.leave_settings(f"config.yaml, {section}", fields_of(config.get(section)), read)
    why_they_stay = "Conversations, logins and history stay with Hermes."
    source_profile.leave_files(root, (*_COPIED, *_SIGNS_OF_A_HOME, SUBSCRIPTIONS), why_they_stay)
    source_profile.leave_files(root / "cron", ("jobs.json",), why_they_stay)
    source_profile.read_jobs = lambda context: _jobs(context, home, source_profile)
    return source_profile


def _take_approvals(source_profile: SourceProfile, home: HermesHome) -> None:
    rule = dangerous_commands(home)
    source_profile.set_in("agent", dangerous_commands=rule)
    if rule == "allow" and str(home.section("approvals").get("mode")).lower() not in ("off", "false"):
        why = (
            "One setting, `agent.dangerous_commands`, guards jobs and chats here, and jobs were not guarded."
        )
        source_profile.leave("asking about dangerous commands in chats", why, matters=True)
    if rule == "deny" and home.config.get("command_allowlist"):
        why = "Those commands are refused too. With `agent.dangerous_commands: ask` you can approve each for good."
        source_profile.leave("command_allowlist", why, matters=True)


def _jobs(context: Context, home: HermesHome, source_profile: SourceProfile) -> Drafts:
    path = home.root / "cron" / "jobs.json"
    values: list[object] = []
    try:
        if path.exists():
            values = entries_of(read_document(path), str(path))
    except BadInput as error:
        return Drafts(problems=[ImportProblem(str(path), str(error).removeprefix(str(path)).lstrip(":, "))])
    scripts = context.profile.root / "scripts"
    reader = HermesJobs(context.profile, source_profile.zone, home, scripts, source_profile.zone_is_assumed)
    drafts = reader.read(values, str(path))
    for draft in drafts.jobs:
        if draft.after:
            drafts.files[f"scripts/{BOT_CHAT_SCRIPT}"] = JOB_SCRIPTS / BOT_CHAT_SCRIPT
        script = draft.entry.get("script")
        if isinstance(script, str):
            source = source_of(home.root / "scripts" / script)
            if re.search(rf"HERMES_HOME|/\.hermes\b|{re.escape(str(home.root))}", source):
                draft.warnings.append(f"Its script uses files in {home.root}, so keep that folder.")
            elif _PARENT_FOLDER.search(source):
                draft.warnings.append(
                    f"Its script may look above its own folder, which is now {context.profile.root}. "
                    f"To run it in its old place, use `cron update JOB --script PATH` "
                    f"with {home.root / 'scripts' / script}."
                )
    webhooks = HermesWebhooks(home).read(context.profile)
    drafts.jobs += webhooks.jobs
    drafts.files |= webhooks.files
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


def _take_chats(source_profile: SourceProfile, hermes: HermesHome) -> list[str]:
    """Turns the chat settings of config.yaml into variables, unless .env has them. Returns the keys that it read."""
    read = []
    for name, value in hermes.config.items():
        if re.fullmatch(r"[a-z]+_(home_(channel|room|address)(_thread_id)?|allowed_users)", name):
            source_profile.env.setdefault(name.upper(), text(value))
            read.append(name)
    for name, given in hermes.platforms.items():
        if name == "webhook":  # its routes become jobs
            continue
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
