import os
import shutil

import pytest

from tests.faults.network import Network


def _lack():
    if os.geteuid() != 0 or not shutil.which("ip"):
        return "root and `ip`, from iproute2"
    if not shutil.which("cc"):
        return "a C compiler"
    try:
        with Network() as network:
            network.build(["probe"])
    except OSError as error:
        return f"network namespaces ({error})"
    return None


@pytest.fixture(autouse=True)
def _equipped():
    """In CI a skip would hide that nothing was tested."""
    if lack := _lack():
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up(f"The fault suite needs {lack}.")
