import os

import pytest

from tests.support.model import ScriptedModel
from tests.support.webhook import Webhook
from tests.vm.machine import Machine

if os.environ.get("TEST_VM") != "1":
    collect_ignore_glob = ["test_*.py"]

# The tests of one way share a guest, so they must run in one process.
_WAYS = [pytest.param(way, marks=pytest.mark.xdist_group(way)) for way in ("compose", "docker", "podman")]


@pytest.fixture(scope="session", params=_WAYS)
def started_machine(request):
    with Webhook() as webhook, ScriptedModel() as model:
        made = Machine(request.param, webhook, model)
        with made.guest:
            try:
                made.start()
                yield made
            finally:
                made.save_logs()


@pytest.fixture
def machine(started_machine):
    """A guest in which an ordinary user has started Wakeline and set it up. Its logs go to .tools/vm/logs."""
    yield started_machine
    for job in started_machine.api("GET", "/jobs"):
        started_machine.api("DELETE", f"/jobs/{job['id']}")
