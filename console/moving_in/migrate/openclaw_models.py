"""OpenClaw's models, which are written `provider/model` or as an alias."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.values import group, text, words
from console.moving_in.migrate.models import model_choice, take_models
from console.moving_in.migrate.openclaw_home import secret, side_file
from console.moving_in.migrate.source_profile import SourceProfile


@dataclass(frozen=True)
class Models:
    config: dict[str, Any]
    agent: dict[str, Any]  # its settings, over the defaults
    folder: Path  # where its keys are

    @property
    def _chain(self) -> list[str]:
        given = self.agent.get("model")
        first = text(group(given).get("primary") or given)
        return [self._full(name) for name in (first, *words(group(given).get("fallbacks")))] if first else []

    def take(self, source_profile: SourceProfile) -> None:
        take_models(
            source_profile,
            [(name[:80], self._choice(name, source_profile)) for name in self._chain],
            "openclaw",
        )

    def name_for_job(self, given: str, draft: Draft) -> str:
        """As the profile's server, or a fallback, knows it."""
        full, chain = self._full(given), self._chain
        provider, _, model = full.partition("/")
        if not chain or not model:
            return full
        if full in chain or chain[0].startswith(f"{provider}/"):
            return model
        draft.warnings.append(
            f"model: {provider[:60]} is not the profile's server, which is asked all the same. "
            "For another server, list its model under `model.fallbacks` in config.yaml."
        )
        return full

    def _full(self, name: str) -> str:
        listed = self.agent.get("models")
        for full, fields in listed.items() if isinstance(listed, Mapping) else ():
            if text(group(fields).get("alias")).lower() == name.lower():
                return str(full)
        return name

    def _choice(self, name: str, source_profile: SourceProfile) -> dict[str, object] | None:
        provider, _, model = name.partition("/") if "/" in name else ("anthropic", "", name)
        providers = group(group(self.config.get("models")).get("providers"))
        fields = group(providers.get(provider.lower().replace("-", "_")))
        key = secret(fields.get("apikey")) or self._stored_key(provider)
        url, api = text(fields.get("baseurl")), text(fields.get("api"))
        if api == "ollama" and not url.endswith("/v1"):
            url = url and f"{url.rstrip('/')}/v1"
        key = f"${{{key}}}" if key in source_profile.env else key
        return model_choice(
            provider.lower(), model, url, key, source_profile.env, anthropic="anthropic" in api
        )

    def _stored_key(self, provider: str) -> str:
        for stored in map(
            group, group(side_file(self.folder / "auth-profiles.json").get("profiles")).values()
        ):
            if stored.get("provider") == provider and stored.get("type") == "api_key":
                return secret(stored.get("key") or stored.get("keyref"))
        return ""
