"""Which settings travel, and how they meet those of the machine that they reach."""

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

# The others belong to a machine, or only to the beat and the bridge.
_TRAVELLING = {"model", "mcp_servers", "plugins", "agent", "budget", "pulse", "default_queue"}
_WITH_SECRETS = ("model", "mcp_servers", "plugins")
_SECRET_WORDS = (
    r"token|secret|passw|passphrase|credential|cookie|auth(?!or\b|ors)|keys?(?![a-z])|(?<![a-z])pat(?![a-z])"
)
_SECRET_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SECRET_PAIR = re.compile(rf"(?:{_SECRET_WORDS})\w*=[^\s&]", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_Where = tuple[str, ...]


def _each_text(value: Any, where: _Where, change: Callable[[str, _Where], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, (*where, name), change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, (*where, str(number)), change) for number, item in enumerate(value, 1)]
    return change(value, where) if isinstance(value, str) else value


def travelling(settings: Settings, env: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """The settings with a variable, named for its place, in the stead of each secret; and those variables."""
    secrets = settings.secrets | {value for value in secret_values(env, presume=False) if len(value) >= 8}
    withheld = []

    def is_secret(text: str, where: _Where) -> bool:
        literal = VARIABLE.sub("", text)
        if where[0] == "model" and where[-1] == "api_key":
            return bool(literal)
        if where[0] == "plugins":
            if "settings" not in where[3:]:
                return False
            if literal.strip(" :") not in ("", "Bearer") and any(map(_SECRET_NAME.search, where[4:])):
                return True
        if url_secrets(literal) or _URL_LOGIN.search(literal) or _SECRET_PAIR.search(literal):
            return True
        return any(secret in literal for secret in secrets)

    def withhold(text: str, where: _Where) -> str:
        if not is_secret(text, where):
            return text
        withheld.append(re.sub(r"\W", "_", "_".join(where), flags=re.ASCII).upper())
        return f"${{{withheld[-1]}}}"

    plain = settings.model_dump(mode="json", include=_TRAVELLING, exclude_defaults=True)
    plain |= {name: _each_text(plain[name], (name,), withhold) for name in _WITH_SECRETS if name in plain}
    return plain | {"timezone": settings.zone.key}, withheld


def read_joined_settings(config_file: Path, manifest_file: Path, env_file: Path) -> Settings:
    """A section of the machine's own config.yaml replaces the bundle's."""
    own = read_settings(config_file)
    if not manifest_file.exists():
        return own
    manifest, env = json.loads(manifest_file.read_bytes()), read_env(env_file)
    given = {f"${{{name}}}": env[name] for name in manifest["withheld"] if env.get(name)}
    sections = {
        name: _each_text(section, (), lambda text, _: given.get(text, text))
        for name, section in manifest["settings"].items()
        if name in {*_TRAVELLING, "timezone"}
    }
    return validated(Settings, sections).model_copy(
        update={name: getattr(own, name) for name in own.model_fields_set}
    )
