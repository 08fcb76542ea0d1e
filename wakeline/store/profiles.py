"""A profile's data in the store, as a whole."""

from dataclasses import dataclass

from wakeline.common.errors import WakelineError
from wakeline.config.home import command_for
from wakeline.store.connection import Connection
from wakeline.store.keys import key


@dataclass(frozen=True)
class Removed:
    jobs: int = 0
    runs: int = 0
    messages: int = 0


class Profiles:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def remove(self, profile: str) -> Removed:
        """Refused, with nothing removed, while one of its runs is running."""
        prefix = key("jobs", profile).removesuffix("jobs")
        answer = self._redis.call("remove_profile", profile=profile, pattern=f"{prefix}*")
        if running := answer.get("running"):
            raise WakelineError(
                f"profile {profile} has work under way: run {', '.join(running[:10])}",
                f"Pause its jobs and wait, or stop it with `{command_for(profile)} runs cancel {running[0]}`.",
            )
        return Removed(**answer)
