"""Removes all that a profile has in the store."""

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
        """Returns how much was removed. While one of the profile's runs is running, it raises and removes nothing."""
        prefix = key("jobs", profile).removesuffix("jobs")
        answer = self._redis.call("remove_profile", profile=profile, pattern=f"{prefix}*")
        running = answer.get("running")
        if running:
            raise WakelineError(
                f"profile {profile} has work under way: run {', '.join(running[:10])}",
                f"Pause its jobs and wait, or stop it with `{command_for(profile)} runs cancel {running[0]}`.",
            )
        return Removed(**answer)
