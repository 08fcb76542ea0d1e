"""Finds the installation of Hermes on this machine: its service, the Python of its scripts, and its version."""

import hashlib
import os
import plistlib
import re
import shutil
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.values import fields_of, text
from wakeline.common.containment import contained
from wakeline.common.documents import read_document
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput

Version = tuple[int, ...]


def services() -> list[tuple[dict[str, str], str]]:
    """The variables and the program of each Hermes gateway that systemd or launchd runs."""
    found = []
    for folder in (Path.home() / ".config/systemd/user", Path("/etc/systemd/system")):
        for unit in sorted(folder.glob("hermes-gateway*.service")):
            with suppress(BadInput):
                content = read_text(unit) or ""
                variables = dict(re.findall(r'^Environment="?(\w+)=(.*?)"?$', content, re.MULTILINE))
                program = re.search(r"^ExecStart=(\S+)", content, re.MULTILINE)
                found.append((variables, program[1] if program else ""))
    for agent in sorted((Path.home() / "Library/LaunchAgents").glob("ai.hermes.gateway*.plist")):
        with suppress(Exception):  # plistlib raises its parsers' own errors
            plist = plistlib.loads(agent.read_bytes())
            found.append((dict(plist["EnvironmentVariables"]), str(plist["ProgramArguments"][0])))
    return found


def first_python(candidates: list[str]) -> str | None:
    """The first of these that exists. Links are not resolved, since only the link's path makes it a venv's Python."""
    for path in candidates:
        # In a container, a venv's link to the machine's Python leads nowhere, but is right on the host.
        if os.access(path, os.X_OK) or (contained() and os.path.islink(path)):
            return path
    return None


def managed_pythons(top: Path) -> list[str]:
    """The Python of the environment that a newer Hermes has built in its home `top`, if there is one.

    Its launcher runs a bare Python that has no packages, so scripts use this one. Each checkout of Hermes records
    its environment in a folder that is named after a hash of the checkout's path.
    """
    key = hashlib.sha256(os.fsencode((top / "hermes-agent").resolve())).hexdigest()[:16]
    records = list(top.glob(f"installs/{key}/facts.json")) or list(top.glob("installs/*/facts.json"))
    if len(records) != 1:
        return []
    with suppress(BadInput):
        packages = fields_of(fields_of(read_document(records[0])).get("packages"))
        environment = text(fields_of(packages.get("venv")).get("environment"))
        if environment:
            return [f"{environment}/bin/python"]
    return []


def python_of_command() -> str | None:
    """The Python that the `hermes` command on the PATH runs with, if that has Hermes's packages."""
    # Of the machine's PATH, a container sees only the folder where pip, pipx and uv put their commands.
    search_path = Path.home() / ".local/bin" if contained() else None
    command = shutil.which("hermes", path=search_path)
    if not command:
        return None
    folder = Path(command).resolve().parent
    if (folder.parent / "pyvenv.cfg").exists():
        return first_python([str(folder / "python")])
    try:
        with open(command, "rb") as file:
            head = file.read(2000).decode(errors="replace")
    except OSError:
        return None
    shebang = re.match(r"#!(/\S*python[0-9.]*)\s", head)
    if shebang and contained():  # the machine's own Python cannot be seen from here
        return shebang[1]
    if shebang:
        return first_python([shebang[1]])
    wrapper = re.search(r"""exec ["']?(/[^"'\n]*/bin)/(?:hermes|python)""", head)
    if wrapper and "hermes_bootstrap" not in head:
        return first_python([f"{wrapper[1]}/python"])
    return None


def installed_version(top: Path, python: str | None) -> Version | None:
    """The version of the checkout in the home `top`, or else of the package that `python` has."""
    found = None
    with suppress(BadInput):
        source = read_text(top / "hermes-agent/hermes_cli/__init__.py") or ""
        found = re.search(r"""^__version__ = ["'](\d+)\.(\d+)\.(\d+)""", source, re.MULTILINE)
    if not found and python:
        packages = Path(python).parent.parent.glob("lib/python*/site-packages/hermes_agent-*.dist-info")
        found = re.search(r"-(\d+)\.(\d+)\.(\d+)", " ".join(package.name for package in packages))
    if not found:
        return None
    return tuple(map(int, found.groups()))
