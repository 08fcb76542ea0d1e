"""Where plugins come from: a profile's plugins/ folder, and installed packages. No plugin's code runs here."""

import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput
from wakeline.common.fields import named_fields
from wakeline.common.watched_file import Stamp, stamp
from wakeline.config.home import Profile

GROUP = "wakeline.plugins"
_MANIFESTS = ("plugin.yaml", "plugin.yml")
_UNWATCHED = ("__pycache__", "node_modules", "venv")


@dataclass(frozen=True)
class PluginManifest:
    name: str = ""
    version: str = ""
    description: str = ""
    requires_env: tuple[str, ...] = ()


@dataclass(frozen=True)
class PluginSource:
    name: str
    origin: Path | EntryPoint

    @property
    def place(self) -> str:
        """Where the plugin is, as messages name it."""
        if isinstance(self.origin, Path):
            return str(self.origin)
        return f"entry point {self.origin.value}"

    def manifest(self) -> PluginManifest:
        if isinstance(self.origin, Path):
            return _read_manifest(self.origin)
        package = self.origin.dist
        if package is None:
            return PluginManifest(self.name)
        return PluginManifest(self.name, package.version, "".join(package.metadata.get_all("Summary") or ()))

    def stamps(self) -> dict[str, Stamp]:
        """A value that changes whenever one of the plugin's files does."""
        if not isinstance(self.origin, Path):
            return {self.origin.value: ()}
        found: dict[str, Stamp] = {}
        seen = set()
        for folder, folders, files in os.walk(self.origin, followlinks=True):
            real = os.path.realpath(folder)
            if real in seen:  # a loop of links
                folders.clear()
            folders[:] = sorted(filter(_watched, folders))
            seen.add(real)
            found |= {f"{folder}/{name}": stamp(Path(folder, name)) for name in filter(_watched, files)}
        return found


def all_sources(profile: Profile) -> list[PluginSource]:
    """Every plugin that the profile could enable. A folder hides an installed plugin of the same name."""
    sources = {**_installed(), **_folders(profile)}
    return [sources[name] for name in sorted(sources)]


def find_source(profile: Profile, name: str) -> PluginSource | None:
    """Finds a plugin by its folder's name, else by its entry point, else by the name in its manifest.

    The last is for a cloned repository, whose folder is often not named like the plugin.
    """
    folders = _folders(profile)
    source = folders.get(name) or _installed().get(name)
    if source:
        return source
    for source in folders.values():
        with suppress(BadInput):
            if source.manifest().name == name:
                return PluginSource(name, source.origin)
    return None


def variable_names(value: object) -> tuple[str, ...]:
    """Reads `requires_env`, which is a name, or a list of names or of groups that have a `name`."""
    if not isinstance(value, list | tuple | set):
        value = [value]
    names = [item.get("name") if isinstance(item, Mapping) else item for item in value]
    return tuple(str(name) for name in names if name)


def _watched(name: str) -> bool:
    return not name.startswith(".") and name not in _UNWATCHED


def _folders(profile: Profile) -> dict[str, PluginSource]:
    try:
        names = sorted(filter(_watched, os.listdir(profile.plugins)))
    except OSError:
        return {}
    return {
        name: PluginSource(name, profile.plugins / name)
        for name in names
        if os.path.isdir(profile.plugins / name)
    }


def _installed() -> dict[str, PluginSource]:
    # The scan is slow, so it is cached. Installing a package changes a folder in sys.path, which causes a new scan.
    return _scan(tuple((folder, stamp(Path(folder))) for folder in sys.path))


@lru_cache(maxsize=1)
def _scan(_path: object) -> dict[str, PluginSource]:
    importlib.invalidate_caches()
    return {point.name: PluginSource(point.name, point) for point in entry_points(group=GROUP)}


def _read_manifest(folder: Path) -> PluginManifest:
    path = next((folder / name for name in _MANIFESTS if os.path.lexists(folder / name)), None)
    if path is None:
        return PluginManifest()
    document = read_document(path) or {}
    if not isinstance(document, Mapping):
        raise BadInput(f"{path} is not a group of fields", "Write them as `name: value` lines.")
    fields = named_fields(document)
    return PluginManifest(
        name=_one_line(fields.get("name")),
        version=_one_line(fields.get("version")),
        description=_one_line(fields.get("description")),
        requires_env=variable_names(fields.get("requires_env")),
    )


def _one_line(value: object) -> str:
    return " ".join(str(value or "").split())
