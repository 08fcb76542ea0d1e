import os
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, metadata

import pytest
from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from tests.support.paths import ROOT

CONSTRAINTS = ROOT / "constraints.txt"


def test_every_pinned_package_installs_on_the_oldest_python_that_we_support():
    wanted = {}
    for line in CONSTRAINTS.read_text().splitlines():
        if "==" in line:
            with suppress(PackageNotFoundError):  # one for another platform
                name = line.partition("==")[0]
                wanted[name] = SpecifierSet(metadata(name).get("Requires-Python") or "")
    assert "celery" in wanted
    assert [name for name, versions in wanted.items() if "3.11.0" not in versions] == []


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize(
    "platform", ["aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-apple-darwin"]
)
def test_no_dependency_needs_a_compiler_on_other_machines(platform, python):
    """It asks the package index. pip would not do here, since it reads markers for the machine that it runs on."""
    command = [find_uv_bin(), "pip", "compile", "pyproject.toml", "--constraint", CONSTRAINTS]
    command += ["--extra=flower", "--extra=google", "--extra=mistral", "--only-binary=:all:"]
    command += [f"--python-platform={platform}", f"--python-version={python}"]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    resolved = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert "\ncelery==" in resolved.stdout, resolved.stderr
