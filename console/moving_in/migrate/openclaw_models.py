"""Reads an OpenClaw agent's models into a migrated profile. A model is named `provider/model`, or by an alias."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.values import fields_of, mapping_of, text, variable_reference, words
from console.moving_in.migrate.models import model_choice, take_models
from console.moving_in.migrate.openclaw_home import optional_file, read_database, secret
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.errors import BadInput


@dataclass(frozen=True)
class OpenClawModels:
    config: dict[str, Any]
    agent: dict[str, Any]  # the agent's settings, merged with the defaults
    folder: Path  # where the agent's keys are

    @property
    def _chain(self) -> list[str]:
        """The full names of the agent's main model and of its fallbacks."""
        given = self.agent.get("model")
        main = text(fields_of(given).get("primary") or given)
        if not main:
            return []
        return [self._full_name(name) for name in (main, *words(fields_of(given).get("fallbacks")))]

    def take(self, source_profile: SourceProfile) -> None:
        take_models(
            source_profile,
            [(name[:80], self._choice(name, source_profile)) for name in self._chain],
            "openclaw",
            self.agent.get("thinkingdefault"),
        )

    def name_for_job(self, given: str, draft: Draft) -> str:
        """The name for a job's `model` field: without its provider, if the profile has that provider's server."""
        full, chain = self._full_name(given), self._chain
        provider, _, model = full.partition("/")
        if not chain or not model:
            return full
        if full in chain or chain[0].startswith(f"{provider}/"):
            return model
        draft.hold(
            f"model: {provider[:60]} is not the profile's server, which is asked all the same. "
            "For another server, list its model under `model.fallbacks` in config.yaml."
        )
        return full

    def _full_name(self, name: str) -> str:
        """Turns an alias into `provider/model`. Any other name stays as it is."""
        for full, fields in mapping_of(self.agent.get("models")).items():
            if text(fields_of(fields).get("alias")).lower() == name.lower():
                return str(full)
        return name

    def _choice(self, name: str, source_profile: SourceProfile) -> dict[str, object] | None:
        if "/" not in name:
            name = f"anthropic/{name}"
        provider, _, model = name.partition("/")
        providers = fields_of(fields_of(self.config.get("models")).get("providers"))
        fields = fields_of(providers.get(provider.lower().replace("-", "_")))
        key = secret(fields.get("apikey")) or self._stored_key(provider)
        url, api = text(fields.get("baseurl")), text(fields.get("api"))
        if api == "ollama" and url and not url.endswith("/v1"):
            url = f"{url.rstrip('/')}/v1"
        if key in source_profile.env:  # the "key" is the name of a variable
            key = variable_reference(key)
        return model_choice(
            provider.lower(), model, url, key, source_profile.env, anthropic="anthropic" in api
        )

    def _stored_key(self, provider: str) -> str:
        store = optional_file(self.folder / "auth-profiles.json")
        with suppress(BadInput, ValueError):  # newer versions keep that file's content in SQLite
            database = read_database(self.folder / "openclaw-agent.sqlite", ["auth_profile_store"])
            for row in database.rows("auth_profile_store"):
                store = fields_of(json.loads(text(row.get("store_json"))))
        logins = fields_of(store.get("profiles"))
        for stored in map(fields_of, logins.values()):
            if stored.get("provider") == provider and stored.get("type") == "api_key":
                return secret(stored.get("key") or stored.get("keyref"))
        return ""
