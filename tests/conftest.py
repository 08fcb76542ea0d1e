import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from gateway_bridge.catalog import Catalog
from tests.support.agent import AgentRig
from tests.support.audited import Audited
from tests.support.chatting import speaker
from tests.support.deployment import Deployment
from tests.support.model import ScriptedModel
from tests.support.redis_server import RedisServer
from tests.support.rig import Rig
from tests.support.webhook import Webhook

# Hypothesis also draws constants from whichever of our modules a process has imported, so the same seed
# would give other examples after other tests. TEST_UNSEEDED=1 explores instead.
_SEEDED = not os.environ.get("TEST_UNSEEDED")
if _SEEDED:
    pytest.MonkeyPatch().setattr(providers, "is_local_module_file", lambda path: False)
settings.register_profile(
    "ours", derandomize=_SEEDED, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("ours")

# A developer's own Wakeline, chats, models and proxy must stay out of the tests.
_OWN = (
    "WAKELINE_",
    "BRAVE_",
    "TAVILY_",
    "OPENAI_",
    "ANTHROPIC_",
    "OPENROUTER_",
    *(f"{name.upper()}_" for name in Catalog().names()),
)
for variable in [name for name in os.environ if name.startswith(_OWN)]:
    del os.environ[variable]
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1,localhost"


def pytest_collection_modifyitems(items):
    """The longest tests go first, or all would wait for them at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_compose.py", "test_podman.py"))
    for item in items:
        if item.get_closest_marker("slow") and os.environ.get("TEST_SLOW") != "1":
            item.add_marker(pytest.mark.skip(reason="slow: `tests/run --slow` runs it"))


@pytest.fixture(scope="session")
def shared_redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def rig(shared_redis, tmp_path, monkeypatch):
    """The services' steps, taken one by one against a real Redis, on a clock that the test moves."""
    made = Rig(shared_redis.url, tmp_path / "home", monkeypatch)
    yield made
    made.store.close()


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def audited(rig, webhook):
    return Audited(rig, webhook)


@pytest.fixture
def wakeline(tmp_path):
    """The real command, in a home of its own, with jobs on the host."""
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def agent(rig, model):
    made = AgentRig(rig, model)
    yield made
    made.close()


@pytest.fixture
def say(rig, agent, webhook):
    """Says something in a chat, and returns the reply."""
    return speaker(rig, agent, webhook)
