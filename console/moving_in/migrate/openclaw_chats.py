"""Translates OpenClaw's `channels` into the variables that Wakeline's platforms read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from console.moving_in.importers.openclaw_targets import address_of
from console.moving_in.importers.values import fields_of, list_of, text, words
from console.moving_in.migrate.openclaw_home import Database, optional_file, secret
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.common.fields import field_name
from wakeline.common.variables import expanded

_VARIABLES = {
    "telegram": {"bottoken": "TELEGRAM_BOT_TOKEN", "apiroot": "TELEGRAM_API_URL"},
    "discord": {"token": "DISCORD_BOT_TOKEN"},
    "slack": {"bottoken": "SLACK_BOT_TOKEN", "apptoken": "SLACK_APP_TOKEN"},
    "matrix": {"homeserver": "MATRIX_HOMESERVER", "accesstoken": "MATRIX_ACCESS_TOKEN"},
    "feishu": {"appid": "FEISHU_APP_ID", "appsecret": "FEISHU_APP_SECRET", "domain": "FEISHU_DOMAIN"},
}
# The channels on which a person's id leads to their private chat, and what goes before that id.
_PRIVATE_CHATS = {"telegram": "", "discord": "@", "slack": ""}
# These decide who may talk to the bot, and where.
_ACCESS_RULES = ("dmPolicy", "groupPolicy", "groupAllowFrom", "groups", "guilds", "channels")
_KNOWN_FIELDS = ("enabled", "accounts", "allowfrom", "dm", "defaultto", "tokenfile", "defaultaccount")


def take_chats(
    source_profile: SourceProfile, database: Database, config: dict[str, Any], agent: str
) -> dict[str, str]:
    """Returns the account that the profile gets, for each channel."""
    root, chosen = source_profile.source, {}
    for name, given in fields_of(config.get("channels")).items():
        fields = fields_of(given)
        if name == "defaults" or fields.get("enabled") is False:
            continue
        if name not in _VARIABLES:
            source_profile.leave(
                f"chats on {name[:60]}", "Wakeline does not take this channel's settings over.", matters=True
            )
            continue
        accounts = fields_of(fields.get("accounts"))
        preferred = [_bound_account(config, name, agent), text(fields.get("defaultaccount")), "default"]
        account = _choose_account(accounts, preferred)
        others = [key[:60] for key in accounts if key != account]
        if others:
            source_profile.leave(
                f"{name} accounts {', '.join(others)}", "A profile has one bot on each platform."
            )
        fields |= fields_of(accounts.get(account))
        _take_keys(source_profile, root, name, fields)
        _take_people(source_profile, name, fields, _paired(root, database, name, account))
        chosen[name] = account
        rules = [rule for rule in _ACCESS_RULES if fields.get(rule.lower())]
        if rules:
            why = f"Wakeline hears only those in {name.upper()}_ALLOWED_USERS, in any chat, and pairs with nobody new."
            source_profile.leave(f"channels.{name}: {', '.join(rules)}", why, matters=True)
        read = (*_KNOWN_FIELDS, *_VARIABLES[name], *map(str.lower, _ACCESS_RULES))
        source_profile.leave_settings(f"channels.{name}", fields, read)
    return chosen


def owner_target(config: dict[str, Any], env: dict[str, str]) -> str:
    """The owner's private chat: of the first in `commands.ownerAllowFrom`, or of the one person who may write."""
    people = [
        (name, person)
        for name in _PRIVATE_CHATS
        for person in words(env.get(f"{name.upper()}_ALLOWED_USERS"))
    ]
    owners = words(fields_of(config.get("commands")).get("ownerallowfrom"))
    if owners:
        channel, _, _ = owners[0].partition(":")
        people = [(name, person) for name, person in people if person == owners[0]]
        if channel in _PRIVATE_CHATS:
            people = [(channel, address_of(channel, owners[0]).removeprefix("@"))]
    if len(people) != 1:
        return ""
    name, person = people[0]
    return f"{name}:{_PRIVATE_CHATS[name]}{person}"


def _paired(root: Path, database: Database, name: str, account: str) -> list[str]:
    """The people who have paired with this bot. Older versions keep them in files."""
    people = []
    for path in sorted(root.glob(f"credentials/{name}*-allowFrom.json")):
        people += words(optional_file(path).get("allowfrom"))
    for row in database.rows("channel_pairing_allow_entries"):
        if row.get("channel_key") == name and field_name(row.get("account_id")) == (account or "default"):
            people += words(row.get("entry"))
    return people


def _choose_account(accounts: dict[str, Any], preferred: list[str]) -> str:
    """The first of the preferred accounts that exists, or else the first of all. Empty if there is none."""
    for name in (*preferred, *accounts):
        key = name.lower().replace("-", "_")
        if key in accounts:
            return key
    return ""


def _bound_account(config: dict[str, Any], channel: str, agent: str) -> str:
    """The account of this channel that `bindings` gives to this agent."""
    for binding in map(fields_of, list_of(config.get("bindings"))):
        match = fields_of(binding.get("match"))
        if text(binding.get("agentid")).lower() == agent and match.get("channel") == channel:
            return text(match.get("accountid"))
    return ""


def _take_keys(source_profile: SourceProfile, root: Path, name: str, fields: dict[str, Any]) -> None:
    file = text(fields.get("tokenfile"))
    if name == "telegram" and file:
        with suppress(BadInput):
            fields.setdefault("bottoken", read_text(root / os.path.expanduser(file)))
    for key, variable in _VARIABLES[name].items():
        with suppress(BadInput):
            value = expanded(secret(fields.get(key)), {**os.environ, **source_profile.env}, key)
            if value:
                source_profile.env[variable] = value
        if fields.get(key) and variable not in source_profile.env:
            source_profile.leave(
                f"channels.{name}.{key}", f"It is kept elsewhere. Put it in .env as {variable}."
            )


def _take_people(source_profile: SourceProfile, name: str, fields: dict[str, Any], paired: list[str]) -> None:
    """Sets who may write to the bot, and its home channel."""
    listed = [*words(fields.get("allowfrom")), *words(fields_of(fields.get("dm")).get("allowfrom")), *paired]
    # Whoever is on our list can run commands, so "everyone" is not carried over.
    people = [*dict.fromkeys(address_of(name, word) for word in listed if word != "*")]
    if name == "discord":
        people = [person.removeprefix("@") for person in people]
    if "*" in listed:
        source_profile.leave(
            f"channels.{name}.allowFrom: *", "Wakeline hears only those who are listed by id."
        )
    home = address_of(name, text(fields.get("defaultto")))
    # OpenClaw speaks in the chat that was used last. If only one person may write to the bot, that is their chat.
    if not home and len(people) == 1 and name in _PRIVATE_CHATS:
        home = _PRIVATE_CHATS[name] + people[0]
    source_profile.env.setdefault(f"{name.upper()}_ALLOWED_USERS", ",".join(people))
    source_profile.env.setdefault(f"{name.upper()}_HOME_CHANNEL", home)
