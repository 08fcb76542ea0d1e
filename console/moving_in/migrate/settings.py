"""Decides which of the other program's settings are added to a profile's config.yaml. Existing ones are kept."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from console.moving_in.migrate.source_profile import SourceProfile
from console.setup.config_file import set_section
from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from wakeline.config.settings import Settings, read_settings

Sections = dict[str, Any]


def new_sections(source_profile: SourceProfile, profile: Profile) -> tuple[Sections, Settings]:
    """The sections to write, and the settings that result. Each section is tried on a copy of the file first."""
    settings, sections = profile.settings, {}
    with TemporaryDirectory() as folder:
        good, trial = Path(folder, "good"), Path(folder, "config.yaml")
        good.touch()
        if profile.config_file.exists():
            good.write_bytes(profile.config_file.read_bytes())
        for name, value in source_profile.settings.items():
            shutil.copyfile(good, trial)
            try:
                wanted = _addition(name, value, profile, source_profile)
                if not wanted:
                    continue
                set_section(trial, name, wanted)
                with_section = read_settings(trial)
                if getattr(with_section, name) != getattr(settings, name):
                    settings = with_section
                    sections[name] = wanted
                    shutil.copyfile(trial, good)
            except WakelineError:  # the error is not shown, because it may quote a secret
                source_profile.leave(
                    f"the setting `{name}`", f"It cannot be added to {profile.config_file} as it is."
                )
    return sections, settings


def _addition(name: str, value: Any, profile: Profile, source_profile: SourceProfile) -> Any:
    """The part of a section that adds to the profile's and replaces nothing."""
    own = profile.settings.model_dump(mode="json", exclude_unset=True).get(name)
    kept = f"{profile.config_file} has its own, which is kept."
    if not own or name in source_profile.merged_sections:
        return value
    if name == "plugins":
        enabled = [*dict.fromkeys([*own.get("enabled", ()), *value.get("enabled", ())])]
        entries = value.get("entries", {}) | own.get("entries", {})
        return value | own | {"enabled": enabled, "entries": entries}
    if name in ("mcp_servers", "agent"):
        for key in sorted(value.keys() & own.keys()):
            if _differs(value[key], own[key]):
                source_profile.leave(f"the setting `{name}.{key}`", kept)
        return {key: item for key, item in value.items() if key not in own}
    if _differs(value, own):
        source_profile.leave(f"the setting `{name}`", kept)
    return None


def _differs(theirs: object, ours: object) -> bool:
    """Two models or servers are compared only by name and address, since their other fields are spelled differently."""
    if isinstance(theirs, Mapping) and isinstance(ours, Mapping):
        return any(theirs.get(key) != ours.get(key) for key in ("default", "base_url", "command", "url"))
    return theirs != ours
