"""What an agent may do with each field of a job and each kind of trigger. `grants.py` enforces these tables.

A new field or trigger needs a row here. Until it has one it is barred, and a test fails.
"""

from dataclasses import dataclass
from typing import Literal

# The jobs in which a field has an effect: all, those that use a sandbox, those whose sandbox is a container,
# and those that ask a model.
Scope = Literal["all", "sandbox", "container", "model"]


@dataclass(frozen=True)
class Sets:
    """The agent may choose the value. `Grant` holds some of these to bounds, such as its maker's folder."""

    defaults_to_makers: bool = False


@dataclass(frozen=True)
class Inherits:
    """A job that the agent makes gets its maker's value. Another value puts a job of this scope out of reach."""

    scope: Scope | None = "all"  # None: another value opens nothing, so the job stays within reach


@dataclass(frozen=True)
class Barred:
    """Only the owner may set it. Any value but the default puts a job of this scope out of reach."""

    scope: Scope | None = "all"  # None: `Grant` has a check of its own for it
    unless_makers: bool = False  # the value that its maker has is allowed too


@dataclass(frozen=True)
class Derived:
    """Wakeline writes it, whatever the agent asks for."""


FieldReach = Sets | Inherits | Barred | Derived

FIELDS: dict[str, FieldReach] = {
    "id": Sets(),
    "name": Sets(),
    "description": Sets(),
    "kind": Sets(),
    "schedule": Sets(),  # see TRIGGERS
    "tz": Sets(defaults_to_makers=True),
    # What it runs. `command`, `script` and `verify` need a maker that has the terminal.
    "command": Sets(),
    "shell": Sets(),
    "script": Sets(),
    "args": Sets(),
    "interpreter": Sets(),
    "verify": Sets(),
    "pipefail": Sets(),
    "text": Sets(),
    # Its agent.
    "prompt": Sets(),
    "note": Sets(),
    "session": Barred("model", unless_makers=True),
    "skills": Sets(),
    "model": Inherits("model"),
    "toolsets": Sets(),
    "context_from": Sets(),
    "budget": Inherits("model"),
    "manage_jobs": Barred(None),  # its effect depends on `made_by` and on the profile
    "made_by": Derived(),
    "made_env": Derived(),
    # Where it runs.
    "cwd": Sets(defaults_to_makers=True),
    "env": Sets(defaults_to_makers=True),
    "env_allowlist": Sets(defaults_to_makers=True),
    "timeout": Sets(),
    "keep_children": Barred("sandbox", unless_makers=True),
    "runtime": Sets(defaults_to_makers=True),
    "image": Inherits("container"),
    "mounts": Sets(defaults_to_makers=True),
    "memory": Inherits("container"),
    "cpus": Inherits("container"),
    "network": Inherits("container"),
    "fresh": Inherits(None),
    "queue": Inherits(),
    # When runs collide, are late or fail.
    "overlap": Sets(),
    "catch_up": Sets(),
    "retries": Sets(),
    "retry_delay": Sets(),
    "pause_after": Sets(),
    "repeat": Sets(),
    "until": Sets(),
    "wait_for_outage": Sets(),
    "expect_every": Sets(),
    # Who hears of it. `deliver` and `alert_to` must lead where the maker may speak, also by way of `origin`.
    "deliver": Sets(defaults_to_makers=True),
    "alert_to": Sets(defaults_to_makers=True),
    "origin": Inherits(None),
    "chat": Derived(),
    "alert_after": Sets(),
    "always_send": Sets(),
    "silent": Sets(),
    "format": Sets(),
    "dedup": Sets(),
    "quiet_hours": Sets(),
    "urgent": Sets(),
}


@dataclass(frozen=True)
class Trigger:
    """The agent may choose this trigger. One that reads for its maker needs a maker with one of these toolsets."""

    toolsets: frozenset[str] = frozenset()


TRIGGERS: dict[str, Trigger | Barred] = {
    "cron": Trigger(),
    "interval": Trigger(),
    "once": Trigger(),
    "reboot": Trigger(),
    "event": Trigger(),
    "silence": Trigger(),
    "file": Trigger(frozenset({"file", "terminal"})),
    "process": Trigger(frozenset({"terminal"})),
    "url": Trigger(frozenset({"web"})),
    "command": Trigger(frozenset({"terminal"})),
}
