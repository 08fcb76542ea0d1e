"""Runs luacheck on each of the store's scripts, assembled as Redis gets it."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.paths import ROOT
from wakeline.store.scripts import script_source

LUA = ROOT / "wakeline/store/lua"
WARNING = re.compile(r"(?P<script>\w+)\.lua:(?P<line>\d+):\d+: \((?P<code>\w+)\) (?P<message>.*)")
# luacheck's codes for a variable or function that is never used, and for a table that is never read.
UNUSED = ("W211", "W241")

pytestmark = pytest.mark.skipif(
    not shutil.which("luacheck") and os.environ.get("CI") != "true",
    reason="needs luacheck, which is Debian's package lua-check",
)


def shared_lines(source):
    """The lines that come before the script's own file."""
    shared, _, _ = source.partition("local function main()\n")
    return shared.splitlines()


def run_luacheck(sources, folder):
    for name, source in sources.items():
        (folder / f"{name}.lua").write_text(source, encoding="utf-8")
    files = [f"{name}.lua" for name in sources]
    command = ["luacheck", "--config", ROOT / ".luacheckrc", "--formatter", "plain", "--codes", *files]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 or done.stdout, done.stderr
    warnings = [WARNING.fullmatch(line) for line in done.stdout.splitlines()]
    assert all(warnings), done.stdout
    return warnings


def lint(sources, folder):
    """Returns luacheck's warnings, each once, with the text of its line.

    No script needs all that the shared files define. So a shared definition counts as unused only if it is unused
    in every script that includes it.
    """
    scripts_by_warning = {}
    for warning in run_luacheck(sources, folder):
        source, number = sources[warning["script"]], int(warning["line"])
        is_shared = number <= len(shared_lines(source))
        found = (warning["code"], warning["message"], source.splitlines()[number - 1], is_shared)
        scripts_by_warning.setdefault(found, set()).add(warning["script"])

    problems = []
    for (code, message, line, is_shared), scripts in scripts_by_warning.items():
        including = {name for name, source in sources.items() if line in shared_lines(source)}
        if is_shared and code in UNUSED and scripts != including:
            continue
        problems.append(f"{message}, in {min(scripts)}: {line.strip()}")
    return problems


def all_sources():
    return {path.stem: script_source(path.stem) for path in LUA.glob("*.lua")}


def test_luacheck_finds_nothing_in_the_scripts(tmp_path):
    sources = all_sources()
    assert "claim" in sources
    problems = lint(sources, tmp_path)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize(
    ("shared", "own", "problem"),
    [
        ("", "return misspelt", "accessing undefined variable 'misspelt'"),
        ("", "local forgotten = 1", "unused variable 'forgotten'"),
        ("local function dead() end\n", "", "unused function 'dead'"),
        ("", "return (", "expected expression"),
    ],
)
def test_a_mistake_is_found(tmp_path, shared, own, problem):
    source = f"{shared}local function main()\n{own}\nend\nreturn main()"
    (found,) = lint({"mistaken": source}, tmp_path)
    assert problem in found
