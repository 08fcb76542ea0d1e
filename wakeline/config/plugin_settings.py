"""The `plugins` section of config.yaml."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.fields import Fields, Text, Words, named_fields

FILE_MEMORY = "file"


def _plugin_names(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not re.fullmatch(r"\w[\w.-]{0,127}", name):
            raise BadInput(f"{quoted(name)} is not a plugin's name", "Give its folder's name in plugins/.")
    return tuple(dict.fromkeys(names))


def _without_foreign_keys(value: object) -> object:
    """Drops the keys of an entry that are for another agent, which may share the file.

    A near miss of `settings` is kept, so that it is refused as a misspelling.
    """
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        return value
    fields = named_fields(value)
    return {name: item for name, item in fields.items() if suggestion(name, ["settings"])}


def _name_as_provider(value: object) -> object:
    if isinstance(value, str):
        return {"provider": value}
    return value


PluginNames = Annotated[Words, AfterValidator(_plugin_names)]


class MemorySettings(Fields):
    provider: Annotated[Text, AfterValidator(lambda name: name.strip() or FILE_MEMORY)] = Field(
        default=FILE_MEMORY,
        description="`file` for the profile's `memories/` folder, or the name of a provider that an enabled "
        "plugin adds.",
    )


class PluginEntry(Fields):
    settings: dict[str, Any] = Field(
        default={}, description="The plugin's own settings, which it is given as they are."
    )


class PluginSettings(Fields):
    enabled: PluginNames = Field(
        default=(), description="The plugins to load, in this order. No others are loaded."
    )
    disabled: PluginNames = Field(
        default=(), description="Plugins not to load, even if `enabled` lists them."
    )
    memory: Annotated[MemorySettings, BeforeValidator(_name_as_provider)] = Field(
        default=MemorySettings(), description="Where the agent's memories are kept."
    )
    entries: dict[str, Annotated[PluginEntry, BeforeValidator(_without_foreign_keys)]] = Field(
        default={}, description="Settings for each plugin, under its name."
    )

    @model_validator(mode="before")
    @classmethod
    def _plain_list(cls, value: object) -> object:
        """Reads the short form of the section, such as `[logbook, {memory: {provider: NAME}}]`."""
        if isinstance(value, str):
            return {"enabled": value}
        if not isinstance(value, list | tuple):
            return value
        fields: dict[str, Any] = {"enabled": []}
        for item in value:
            if item is None:
                continue
            if not isinstance(item, Mapping):
                fields["enabled"].append(item)
            elif list(named_fields(item)) != ["memory"]:
                raise BadInput(
                    "an item of the list is neither a name nor `memory: {provider: NAME}`",
                    "For a plugin's settings, write `enabled: [NAME]` and `entries: {NAME: {settings: ...}}`.",
                )
            elif "memory" in fields:
                raise BadInput("it is given twice", "Keep one.", field="memory")
            else:
                fields |= named_fields(item)
        return fields

    @property
    def active(self) -> tuple[str, ...]:
        return tuple(name for name in self.enabled if name not in self.disabled)

    def settings_of(self, name: str) -> dict[str, Any]:
        if name not in self.entries:
            return {}
        return self.entries[name].settings
