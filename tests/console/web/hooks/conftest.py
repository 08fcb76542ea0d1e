import pytest
from starlette.testclient import TestClient

from console.web.hooks.routes import HookRoutes
from wakeline.operations.hooks import hook_address
from wakeline.operations.jobs import create_job


@pytest.fixture
def web(rig):
    """A sender. `web.job(...)` makes a job, and returns the path of its URL."""
    client = TestClient(HookRoutes(None, rig.home, lambda: rig.store))

    def job(schedule, **fields):
        if schedule.startswith("ping"):
            return hook_address(
                rig.context, create_job(rig.context, {"id": "job", "schedule": schedule, **fields}).job
            ).path
        return hook_address(rig.context, rig.create(schedule, **fields).job).path

    client.job = job
    return client
