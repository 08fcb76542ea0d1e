"""Chooses the settings that joined machines get, without secrets, and merges them with such a machine's own."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wakeline.common.documents import read_env
from wakeline.common.fields import validated
from wakeline.common.masking import secret_values, url_secrets
from wakeline.common.variables import VARIABLE
from wakeline.config.settings import Settings, read_settings

# The sections that joined machines get. The others belong to one machine, or concern only the beat and the bridge.
_BUNDLED_SECTIONS = {
    "model",
    "mcp_servers",
    "plugins",
    "agent",
    "budget",
    "pulse",
    "default_queue",
    "attachments",
    "locks",
}
_WITH_SECRETS = ("model", "mcp_servers", "plugins", "agent")
_SECRET_WORDS = (
    r"token|secret|passw|passphrase|credential|cookie|auth(?!or\b|ors)|keys?(?![a-z])|(?<![a-z])pat(?![a-z])"
)
_SECRET_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SECRET_PAIR = re.compile(rf"(?:{_SECRET_WORDS})\w*=[^\s&]", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_SettingPath = tuple[str, ...]  # such as ("model", "api_key")


def _each_text(value: Any, path: _SettingPath, change: Callable[[str, _SettingPath], str]) -> Any:
    """A copy of nested dicts and lists, in which `change` has replaced each string."""
    if isinstance(value, dict):
        return {name: _each_text(item, (*path, name), change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, (*path, str(number)), change) for number, item in enumerate(value, 1)]
    if isinstance(value, str):
        return change(value, path)
    return value


def _holds_secret(text: str, path: _SettingPath, known_secrets: set[str]) -> bool:
    literal = VARIABLE.sub("", text)
    section = path[0]
    if section == "agent" and path[1] not in ("search", "transcription"):
        return False
    if section in ("model", "agent") and path[-1] == "api_key":
        return bool(literal)
    if section == "plugins":
        # Only what is under plugins.entries.NAME.settings can be secret.
        if "settings" not in path[3:]:
            return False
        has_value = literal.strip(" :") not in ("", "Bearer")
        if has_value and any(_SECRET_NAME.search(name) for name in path[4:]):
            return True
    if url_secrets(literal) or _URL_LOGIN.search(literal) or _SECRET_PAIR.search(literal):
        return True
    return any(secret in literal for secret in known_secrets)


def bundled_settings(settings: Settings, env: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """The settings for a bundle, and the names of the variables that replace the secrets in them.

    A variable is named for its setting: `model.api_key` becomes `${MODEL_API_KEY}`.
    """
    secrets = settings.secrets | {value for value in secret_values(env, presume=False) if len(value) >= 8}
    withheld = []

    def withhold(text: str, path: _SettingPath) -> str:
        if not _holds_secret(text, path, secrets):
            return text
        variable = re.sub(r"\W", "_", "_".join(path), flags=re.ASCII).upper()
        withheld.append(variable)
        return f"${{{variable}}}"

    plain = settings.model_dump(mode="json", include=_BUNDLED_SECTIONS, exclude_defaults=True)
    plain |= {name: _each_text(plain[name], (name,), withhold) for name in _WITH_SECRETS if name in plain}
    return plain | {"timezone": settings.zone.key}, withheld


def read_joined_settings(config_file: Path, manifest_file: Path, env_file: Path) -> Settings:
    """A joined machine's settings: the bundle's, with the withheld secrets filled in from its own .env.

    A section in the machine's own config.yaml replaces that of the bundle.
    """
    own = read_settings(config_file)
    if not manifest_file.exists():
        return own
    manifest, env = json.loads(manifest_file.read_bytes()), read_env(env_file)
    given = {f"${{{name}}}": env[name] for name in manifest["withheld"] if env.get(name)}
    sections = {
        name: _each_text(section, (), lambda text, _: given.get(text, text))
        for name, section in manifest["settings"].items()
        if name in {*_BUNDLED_SECTIONS, "timezone"}
    }
    return validated(Settings, sections).model_copy(
        update={name: getattr(own, name) for name in own.model_fields_set}
    )
