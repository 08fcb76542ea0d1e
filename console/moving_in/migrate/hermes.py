"""Packs a Hermes home: itself, and each folder in its profiles/."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.hermes import HermesJobs
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.hermes_scripts import source_of
from console.moving_in.importers.values import group, number, text, words
from console.moving_in.migrate.hermes_models import take_model
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.source_profile import SourceProfile, profile_name
from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, entries_of

_FILES = ("scripts", "skills", "plugins", "memories", "SOUL.md")
_SIGNS = ("config.yaml", ".env", "cron", "SOUL.md", "profiles")
_SETTINGS = (
    *("model", "providers", "custom_providers", "fallback_model", "fallback_providers", "mcp_servers"),
    *("plugins", "timezone", "_config_version", "agent", "terminal", "cron", "memory", "platforms"),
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
_ABOVE_ITSELF = re.compile(r"parent\.parent|parents\[1\]|[})\"]/\.\.(?![\w.])|(?<![\w./])\.\./")


def pack_hermes(root: Path, into: str | None) -> list[SourceProfile]:
    """`into` is the profile for the home's own things."""
    if not any((root / name).exists() for name in _SIGNS):
        raise BadInput(
            f"{root} is not a Hermes home", "Give the folder that has Hermes's config.yaml and cron/."
        )
    own = into or (profile_name(root.name) if root.parent.name == "profiles" else "default")
    folders = [path for path in sorted(root.glob("profiles/[!.]*")) if path.is_dir()]
    return [
        _pack(HermesHome(root), own),
        *(_pack(HermesHome(path), profile_name(path.name)) for path in folders),
    ]


def _pack(home: HermesHome, name: str) -> SourceProfile:
    root, config = home.root, home.config
    source_profile = SourceProfile(name, root, env=dict(home.env))
    for place in _FILES:
        source_profile.take(place, root / place)
    if home.unresolved:
        why = "They build on variables of the machine, which this container does not see. Add them to .env."
        source_profile.leave(", ".join(home.unresolved), why)
    source_profile.take_zone(home.zone)
    take_model(source_profile, home)
    take_servers(source_profile, config.get("mcp_servers"))
    _take_plugins(source_profile, home)
    in_env = _take_chats(source_profile, config)
    with suppress(BadInput):
        turns = number(group(config.get("agent")).get("max_turns"), "max_turns")
        source_profile.settings["agent"] = {"max_requests": max(1, min(int(turns), 1000))}

    source_profile.leave_settings("config.yaml", config, (*_SETTINGS, *in_env))
    parts = {
        "agent": ("max_turns",),
        "terminal": ("backend", "env_passthrough"),
        "cron": ("script_timeout_seconds",),
        "memory": ("provider", "memory_enabled", "user_profile_enabled"),
    }
    for section, read in parts.items():
        source_profile.leave_settings(f"config.yaml, {section}", group(config.get(section)), read)
    stays = "Conversations, logins and history stay with Hermes."
    source_profile.leave_files(root, (*_FILES, *_SIGNS), stays)
    source_profile.leave_files(root / "cron", ("jobs.json",), stays)
    source_profile.read_jobs = lambda context: _jobs(context, home, source_profile)
    return source_profile


def _jobs(context: Context, home: HermesHome, source_profile: SourceProfile) -> Drafts:
    path = home.root / "cron" / "jobs.json"
    try:
        values = entries_of(read_document(path), str(path)) if path.exists() else []
    except BadInput as error:
        return Drafts(problems=[ImportProblem(str(path), str(error).removeprefix(str(path)).lstrip(":, "))])
    scripts = context.profile.root / "scripts"
    drafts = HermesJobs(context.profile, source_profile.zone, home, scripts).read(values, str(path))
    for draft in drafts.jobs:
        if isinstance(script := draft.entry.get("script"), str):
            source = source_of(home.root / "scripts" / script)
            if re.search(rf"HERMES_HOME|/\.hermes\b|{re.escape(str(home.root))}", source):
                draft.warnings.append(f"Its script uses files in {home.root}, so keep that folder.")
            elif _ABOVE_ITSELF.search(source):
                draft.warnings.append(
                    f"Its script may look above its own folder, which is now {context.profile.root}. "
                    f"To run it in its old place, use `cron update --script {home.root / 'scripts' / script}`."
                )
    return drafts


def _take_plugins(source_profile: SourceProfile, home: HermesHome) -> None:
    given, folder = home.config.get("plugins"), home.root / "plugins"
    section = {"enabled": given} if isinstance(given, list) else group(given)
    provider = text(group(home.config.get("memory")).get("provider"))
    memory = [provider] if provider not in ("", "builtin") else []
    disabled = words(section.get("disabled"))
    there = []
    for name in dict.fromkeys([*words(section.get("enabled")), *memory]):
        if name in disabled:
            continue
        if not re.fullmatch(r"\w[\w.-]{0,127}", name) or not (folder / name).is_dir():
            source_profile.leave(
                f"plugin {name[:60]}", "It is not in plugins/, so it is Hermes's own or a package."
            )
        elif any(_HERMES_IMPORT.search(source_of(path)) for path in (folder / name).glob("*.py")):
            source_profile.leave(
                f"plugin {name}", "It imports Hermes's own modules, so it is copied but not enabled."
            )
        else:
            there.append(name)
    entries = section.get("entries")
    settings = {
        str(name): {"settings": own}
        for name, entry in (entries.items() if isinstance(entries, Mapping) else ())
        if isinstance(own := group(entry).get("settings"), Mapping)
    }
    taken = {"enabled": there, "entries": settings, "memory": provider in there and {"provider": provider}}
    if taken := {name: value for name, value in taken.items() if value}:
        source_profile.settings["plugins"] = taken


def _take_chats(source_profile: SourceProfile, config: Mapping[str, object]) -> list[str]:
    """Hermes also keeps chat settings in config.yaml, and .env overrules them. Returns the names that were read."""
    read = []
    for name, value in config.items():
        if re.fullmatch(r"[a-z]+_(home_(channel|room|address)(_thread_id)?|allowed_users)", name):
            source_profile.env.setdefault(name.upper(), text(value))
            read.append(name)
    platforms = group(group(config.get("gateway")).get("platforms")) | group(config.get("platforms"))
    for name, given in platforms.items():
        if name not in _TOKENS:
            source_profile.leave(
                f"config.yaml, platforms: {name[:60]}", "Wakeline reads its chats' settings from .env."
            )
            continue
        fields, prefix = group(given), name.upper()
        home = group(fields.get("home_channel"))
        source_profile.env.setdefault(_TOKENS[name], text(fields.get("token")))
        if text(home.get("chat_id")) and f"{prefix}_HOME_CHANNEL" not in source_profile.env:
            source_profile.env[f"{prefix}_HOME_CHANNEL"] = text(home["chat_id"])
            source_profile.env[f"{prefix}_HOME_CHANNEL_THREAD_ID"] = text(home.get("thread_id"))
        source_profile.leave_settings(
            f"config.yaml, platforms.{name}", fields, ("enabled", "token", "home_channel")
        )
    return read
