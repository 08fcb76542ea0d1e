"""Imports a plugin's folder under a name of its own, so that no two loads share a module."""

import itertools
import sys
from collections.abc import Sequence
from importlib import import_module, machinery
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from wakeline.common.errors import BadInput

_PREFIX = "_wakeline_plugin_"
_numbers = itertools.count(1)
_folders: dict[str, Path] = {}


class _SourceLoader(machinery.SourceFileLoader):
    """Always compiles the source.

    Python checks cached bytecode by the file's size and its time in whole seconds, so it could miss a quick edit.
    """

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    """Finds the modules of plugins, and no others, for Python's import system."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> machinery.ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        package = _folders.get(name)
        if package:
            file = str(package / "__init__.py")
            return spec_from_file_location(
                name, file, loader=_SourceLoader(name, file), submodule_search_locations=[str(package)]
            )
        for folder in path or ():
            finder = machinery.FileFinder(
                folder,
                (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
                (_SourceLoader, machinery.SOURCE_SUFFIXES),
            )
            spec = finder.find_spec(name)
            if spec:
                return spec
        return None


sys.meta_path.insert(0, _Finder)


def new_package_name() -> str:
    return f"{_PREFIX}{next(_numbers)}"


def import_folder(package: str, folder: Path) -> ModuleType:
    if not (folder / "__init__.py").is_file():
        raise BadInput(f"{folder} has no __init__.py", "Add one that defines register(ctx).")
    _folders[package] = folder
    return import_module(package)


def forget(package: str) -> None:
    """Unloads the package and all its modules."""
    _folders.pop(package, None)
    for name in sys.modules.copy():
        if name.partition(".")[0] == package:
            sys.modules.pop(name, None)
