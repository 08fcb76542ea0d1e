"""Reads Hermes's model and its fallbacks into a migrated profile's settings."""

from collections.abc import Mapping
from typing import Any

from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, list_of, text, variable_reference
from console.moving_in.migrate.models import model_choice, take_models
from console.moving_in.migrate.source_profile import SourceProfile

_KNOWN_FIELDS = (
    "default",
    "model",
    "name",
    "provider",
    "base_url",
    "api_key",
    "key_env",
    "api_key_env",
    "api_mode",
    "fallbacks",
)
# With `provider: auto`, the first of these keys that is set chooses the provider.
_BY_KEY = {"OPENROUTER_API_KEY": "openrouter", "OPENAI_API_KEY": "openai", "ANTHROPIC_API_KEY": "anthropic"}


def take_model(source_profile: SourceProfile, home: HermesHome) -> None:
    given = home.config.get("model")
    main = fields_of(given) or {"default": text(given) or home.env.get("LLM_MODEL")}
    if not _name(main):
        main["default"] = home.env.get("HERMES_MODEL")
    if not _name(main):
        return
    source_profile.leave_settings("config.yaml, model", main, _KNOWN_FIELDS)
    may_be_openai = text(main.get("provider")).lower() in ("", "auto", "custom", "openai")
    if may_be_openai and not text(main.get("base_url")):
        main["base_url"] = home.env.get("OPENAI_BASE_URL")
    fallbacks = [_fallback(item, main) for item in list_of(main.get("fallbacks"))]
    for setting in ("fallback_providers", "fallback_model"):
        value = home.config.get(setting)
        items = value if isinstance(value, list) else [value]
        fallbacks += [fields_of(item) for item in items]
    chosen = [fields for fields in (main, *fallbacks) if _name(fields)]
    found = [(_name(fields)[:80], _choice(fields, home)) for fields in chosen]
    take_models(source_profile, found, "hermes", home.section("agent").get("reasoning_effort"))


def _fallback(given: object, main: dict[str, Any]) -> dict[str, Any]:
    """An item of `model.fallbacks`. One that names no server of its own is on the main one."""
    fields = fields_of(given) or {"default": given}
    if fields.get("provider") or fields.get("base_url"):
        return fields
    return main | {"default": _name(fields)}


def _name(fields: Mapping[str, Any]) -> str:
    return text(fields.get("default") or fields.get("model") or fields.get("name"))


def _choice(fields: Mapping[str, Any], home: HermesHome) -> dict[str, object] | None:
    provider = text(fields.get("provider")).lower()
    named = _named_provider(provider.removeprefix("custom:"), home)

    def setting(*names: str) -> str:
        """The first of these that is set on the model itself, or else on the provider that it names."""
        for section in (fields, named):
            for name in names:
                value = text(section.get(name))
                if value:
                    return value
        return ""

    url = setting("base_url", "url", "api")
    if provider in ("", "auto"):
        provider = _automatic_provider(url, home)
    key = setting("api_key")
    key_variable = setting("key_env", "api_key_env")
    if not key_variable and provider == "custom" and _has_openai_key_for(url, home):
        key_variable = "OPENAI_API_KEY"
    if not key and key_variable:
        key = variable_reference(key_variable)
    model = _name(fields)
    if provider in ("anthropic", "openai"):
        model = model.removeprefix(f"{provider}/")
    return model_choice(provider, model, url, key, home.env, anthropic="anthropic" in setting("api_mode"))


def _automatic_provider(url: str, home: HermesHome) -> str:
    if "//openrouter.ai/" in url:
        return "openrouter"
    if url:
        return "custom"
    return next((provider for variable, provider in _BY_KEY.items() if home.env.get(variable)), "")


def _has_openai_key_for(url: str, home: HermesHome) -> bool:
    return bool(home.env.get("OPENAI_API_KEY")) and url == home.env.get("OPENAI_BASE_URL")


def _named_provider(name: str, home: HermesHome) -> dict[str, Any]:
    """The settings of a provider that the user has defined in config.yaml. Empty for any other."""
    for item in map(fields_of, list_of(home.config.get("custom_providers"))):
        if text(item.get("name")).lower().replace(" ", "-") == name:
            return item
    return fields_of(fields_of(home.config.get("providers")).get(name.replace("-", "_")))
