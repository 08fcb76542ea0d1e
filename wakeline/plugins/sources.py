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
        return str(self.origin) if isinstance(self.origin, Path) else f"entry point {self.origin.value}"

    def manifest(self) -> PluginManifest:
        if isinstance(self.origin, Path):
            return _read_manifest(self.origin)
        package = self.origin.dist
        if package is None:
            return PluginManifest(self.name)
        return PluginManifest(self.name, package.version, "".join(package.metadata.get_all("Summary") or ()))

    def stamps(self) -> dict[str, Stamp]:
        """Changes whenever one of the plugin's files does."""
        if not isinstance(self.origin, Path):
            return {self.origin.value: ()}
        found: dict[str, Stamp] = {}
        seen = set()
        for folder, folders, files in os.walk(self.origin, followlinks=True):
            real = os.path.realpath(folder)
            folders[:] = [] if real in seen else sorted(filter(_watched, folders))
            seen.add(real)
            found |= {f"{folder}/{name}": stamp(Path(folder, name)) for name in filter(_watched, files)}
        return found


def all_sources(profile: Profile) -> list[PluginSource]:
    """A folder hides an installed plugin of its name."""
    sources = {**_installed(), **_folders(profile)}
    return [sources[name] for name in sorted(sources)]


def find_source(profile: Profile, name: str) -> PluginSource | None:
    """By folder, else by entry point, else by the name in a manifest: a cloned folder often has another."""
    folders = _folders(profile)
    if source := folders.get(name) or _installed().get(name):
        return source
    for source in folders.values():
        with suppress(BadInput):
            if source.manifest().name == name:
                return PluginSource(name, source.origin)
    return None


def variable_names(value: object) -> tuple[str, ...]:
    """`requires_env`: a name, or a list of names or of groups that have a `name`."""
    items = value if isinstance(value, list | tuple | set) else [value]
    return tuple(map(str, filter(None, (i.get("name") if isinstance(i, Mapping) else i for i in items))))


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
    # Installing a package changes its folder on the path, so the slow scan is done only then.
    return _scan(tuple((folder, stamp(Path(folder))) for folder in sys.path))


@lru_cache(maxsize=1)
def _scan(_path: object) -> dict[str, PluginSource]:
    importlib.invalidate_caches()
    return {point.name: PluginSource(point.name, point) for point in entry_points(group=GROUP)}


def _read_manifest(folder: Path) -> PluginManifest:
    path = next((folder / name for name in _MANIFESTS if os.path.isfile(folder / name)), None)
    if path is None:
        raise BadInput(f"{folder} has no plugin.yaml", f"Add one with the line `name: {folder.name}`.")
    document = read_document(path) or {}
    if not isinstance(document, Mapping):
        raise BadInput(f"{path} is not a group of fields", "Write them as `name: value` lines.")
    fields = named_fields(document)
    name, version, about = (
        " ".join(str(fields.get(n) or "").split()) for n in ("name", "version", "description")
    )
    return PluginManifest(name, version, about, variable_names(fields.get("requires_env")))
