"""Hermes's model and its fallbacks."""

from collections.abc import Mapping
from typing import Any

from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import group, text
from console.moving_in.migrate.models import model_choice, take_models
from console.moving_in.migrate.source_profile import SourceProfile

_READ = ("default", "model", "name", "provider", "base_url", "api_key", "key_env", "api_key_env", "api_mode")
# With `provider: auto`, the key that is there decides.
_BY_KEY = {"OPENROUTER_API_KEY": "openrouter", "OPENAI_API_KEY": "openai", "ANTHROPIC_API_KEY": "anthropic"}


def take_model(source_profile: SourceProfile, home: HermesHome) -> None:
    given = home.config.get("model")
    main = group(given) or {"default": text(given) or home.env.get("LLM_MODEL")}
    if not _name(main):
        main["default"] = home.env.get("HERMES_MODEL")
    if not _name(main):
        return
    source_profile.leave_settings("config.yaml, model", main, _READ)
    if not text(main.get("base_url")) and text(main.get("provider")).lower() in (
        "",
        "auto",
        "custom",
        "openai",
    ):
        main["base_url"] = home.env.get("OPENAI_BASE_URL")
    fallbacks = [
        group(item)
        for value in (home.config.get("fallback_providers"), home.config.get("fallback_model"))
        for item in (value if isinstance(value, list) else [value])
    ]
    chosen = [fields for fields in (main, *fallbacks) if _name(fields)]
    take_models(source_profile, [(_name(fields)[:80], _choice(fields, home)) for fields in chosen], "hermes")


def _name(fields: Mapping[str, Any]) -> str:
    return text(fields.get("default") or fields.get("model") or fields.get("name"))


def _choice(fields: Mapping[str, Any], home: HermesHome) -> dict[str, object] | None:
    provider = text(fields.get("provider")).lower()
    named = _named_provider(provider.removeprefix("custom:"), home)

    def setting(*names: str) -> str:
        return next(
            (found for part in (fields, named) for name in names if (found := text(part.get(name)))), ""
        )

    url, variable = setting("base_url", "url", "api"), setting("key_env", "api_key_env")
    key = setting("api_key") or (variable and f"${{{variable}}}")
    if provider in ("", "auto"):
        by_key = next((name for variable, name in _BY_KEY.items() if home.env.get(variable)), "")
        provider = "openrouter" if "//openrouter.ai/" in url else "custom" if url else by_key
    if (
        provider == "custom"
        and not key
        and home.env.get("OPENAI_API_KEY")
        and url == home.env.get("OPENAI_BASE_URL")
    ):
        key = "${OPENAI_API_KEY}"
    model = (
        _name(fields).removeprefix(f"{provider}/") if provider in ("anthropic", "openai") else _name(fields)
    )
    return model_choice(provider, model, url, key, home.env, anthropic="anthropic" in setting("api_mode"))


def _named_provider(name: str, home: HermesHome) -> dict[str, Any]:
    listed = home.config.get("custom_providers")
    for item in map(group, listed if isinstance(listed, list) else ()):
        if text(item.get("name")).lower().replace(" ", "-") == name:
            return item
    return group(group(home.config.get("providers")).get(name.replace("-", "_")))
