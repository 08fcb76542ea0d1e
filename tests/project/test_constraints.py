from contextlib import suppress
from importlib.metadata import PackageNotFoundError, metadata

from packaging.specifiers import SpecifierSet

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
