"""What an engine is, and which limits it can hold."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.common.errors import WakelineError

_LIMITS = {"memory": "memory", "cpu": "CPUs", "pids": "processes"}  # each cgroup controller -> what it limits


@dataclass(frozen=True)
class EngineInfo:
    """What the engine says about itself."""

    name: str
    version: str
    cores: int
    controllers: frozenset[str]  # of the cgroups that it can use
    rootless: bool
    remaps_users: bool
    socket: Path | None

    def missing_limits(self) -> WakelineError | None:
        """The warning for an engine that cannot hold all of a container's limits."""
        missing = [limit for controller, limit in _LIMITS.items() if controller not in self.controllers]
        if not missing:
            return None
        cause = f"{self.name} cannot hold these limits here, so jobs run without them: {', '.join(missing)}"
        if self.rootless:
            fix = "Without root it needs cgroup v2, a systemd session, and `Delegate=cpu memory pids` in user@.service."
        else:
            fix = "Turn on the kernel's cgroup controllers. On a Raspberry Pi, boot with `cgroup_enable=memory`."
        return WakelineError(cause, fix)
