"""What the console may use of the worker."""

from collections.abc import Sequence
from threading import Event
from typing import TYPE_CHECKING

from wakeline.access.routes import Platforms
from wakeline.config.home import Home, Profile
from wakeline.config.search_settings import SearchService
from worker.sandbox.image import engine_info, engine_version, has_image, job_image_or_base
from worker.sandbox.inspection import check_container, check_volume

if TYPE_CHECKING:
    from wakeline.llm.models import Endpoint
    from worker.agent.trial_request import TrialOutcome

__all__ = [
    "check_container",
    "check_volume",
    "engine_info",
    "engine_version",
    "has_image",
    "job_image_or_base",
    "run_worker",
    "try_container",
    "try_mcp_servers",
    "try_model",
    "try_search",
]


def run_worker(
    home: Home, platforms: Platforms, queues: Sequence[str] | None, slots: int | None, stop: Event
) -> bool:
    """Runs a worker until `stop` is set. Returns whether the process must be started again."""
    from worker.service import Worker  # `up` and `doctor` use this module too, and need no Celery

    worker = Worker(home, platforms, queues, slots, stop)
    worker.run()
    return worker.must_restart


def try_container(profile: Profile, image: str) -> None:
    """Starts one real container of the image, as a job would. Raises WakelineError with the engine's reason."""
    from worker.sandbox import trial

    trial.try_container(profile, image)


def try_model(endpoint: "Endpoint", seconds: float) -> "TrialOutcome":
    """Sends the model one small request with a tool. Raises WakelineError if that fails."""
    from worker.agent.trial_request import try_request

    return try_request(endpoint, seconds)


def try_mcp_servers(profile: Profile) -> tuple[int, Sequence[str]]:
    """Starts the profile's MCP servers for a moment. Returns the number of their tools, and what is wrong."""
    import asyncio

    from worker.agent.mcp.servers import McpServers

    async def ask() -> tuple[int, Sequence[str]]:
        servers = McpServers()
        try:
            offer = await servers.offer(profile, None)
            return len(offer.tools), offer.unavailable
        finally:
            await servers.close()

    return asyncio.run(ask())


def try_search(service: SearchService) -> int:
    """Makes one real search, for a fixed word. Returns the number of results, or raises WakelineError."""
    import asyncio

    from worker.web.search import search

    return len(asyncio.run(search(service, "weather")))
