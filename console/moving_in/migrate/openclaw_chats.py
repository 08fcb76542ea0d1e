"""OpenClaw's `channels`, as the variables that our platforms read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from console.moving_in.importers.openclaw_targets import address_of
from console.moving_in.importers.values import group, text, words
from console.moving_in.migrate.openclaw_home import secret, side_file
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.common.variables import expanded

_VARIABLES = {
    "telegram": {"bottoken": "TELEGRAM_BOT_TOKEN", "apiroot": "TELEGRAM_API_URL"},
    "discord": {"token": "DISCORD_BOT_TOKEN"},
    "slack": {"bottoken": "SLACK_BOT_TOKEN", "apptoken": "SLACK_APP_TOKEN"},
    "matrix": {"homeserver": "MATRIX_HOMESERVER", "accesstoken": "MATRIX_ACCESS_TOKEN"},
    "feishu": {"appid": "FEISHU_APP_ID", "appsecret": "FEISHU_APP_SECRET", "domain": "FEISHU_DOMAIN"},
}
_READ = ("enabled", "accounts", "allowfrom", "dm", "defaultto", "tokenfile", "defaultaccount")


def take_chats(source_profile: SourceProfile, root: Path, config: dict[str, Any], agent: str) -> None:
    for name, given in group(config.get("channels")).items():
        fields = group(given)
        if name == "defaults" or fields.get("enabled") is False:
            continue
        if name not in _VARIABLES:
            source_profile.leave(
                f"chats on {name[:60]}", "Wakeline does not take this channel's settings over."
            )
            continue
        accounts = group(fields.get("accounts"))
        wanted = (
            _bound_account(config, name, agent),
            text(fields.get("defaultaccount")),
            "default",
            *accounts,
        )
        account = next((key for each in wanted if (key := each.lower().replace("-", "_")) in accounts), "")
        if others := [key[:60] for key in accounts if key != account]:
            source_profile.leave(
                f"{name} accounts {', '.join(others)}", "A profile has one bot on each platform."
            )
        fields |= group(accounts.get(account))
        _take_keys(source_profile, root, name, fields)
        _take_people(source_profile, root, name, fields)
        source_profile.leave_settings(f"channels.{name}", fields, (*_READ, *_VARIABLES[name]))


def _bound_account(config: dict[str, Any], channel: str, agent: str) -> str:
    bindings = config.get("bindings")
    for binding in map(group, bindings if isinstance(bindings, list) else ()):
        match = group(binding.get("match"))
        if text(binding.get("agentid")).lower() == agent and match.get("channel") == channel:
            return text(match.get("accountid"))
    return ""


def _take_keys(source_profile: SourceProfile, root: Path, name: str, fields: dict[str, Any]) -> None:
    if name == "telegram" and (file := text(fields.get("tokenfile"))):
        with suppress(BadInput):
            fields.setdefault("bottoken", read_text(root / os.path.expanduser(file)))
    for key, variable in _VARIABLES[name].items():
        with suppress(BadInput):
            if value := expanded(secret(fields.get(key)), {**os.environ, **source_profile.env}, key):
                source_profile.env[variable] = value
        if fields.get(key) and variable not in source_profile.env:
            source_profile.leave(
                f"channels.{name}.{key}", f"It is kept elsewhere. Put it in .env as {variable}."
            )


def _take_people(source_profile: SourceProfile, root: Path, name: str, fields: dict[str, Any]) -> None:
    paired = [side_file(path) for path in sorted(root.glob(f"credentials/{name}*-allowFrom.json"))]
    listed = [
        word for part in (fields, group(fields.get("dm")), *paired) for word in words(part.get("allowfrom"))
    ]
    # Whoever is on our list can run commands, so "everyone" is not carried over.
    people = [*dict.fromkeys(address_of(name, word) for word in listed if word != "*")]
    people = [person.removeprefix("@") if name == "discord" else person for person in people]
    if "*" in listed:
        source_profile.leave(
            f"channels.{name}.allowFrom: *", "Wakeline hears only those who are listed by id."
        )
    home = address_of(name, text(fields.get("defaultto")))
    # A bot that only one person may write to has only one chat that was used last.
    if not home and len(people) == 1 and name in ("telegram", "discord", "slack"):
        home = f"@{people[0]}" if name == "discord" else people[0]
    source_profile.env.setdefault(f"{name.upper()}_ALLOWED_USERS", ",".join(people))
    source_profile.env.setdefault(f"{name.upper()}_HOME_CHANNEL", home)
