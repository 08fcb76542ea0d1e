"""What an agent may do with each field of a job and each kind of trigger. `grants.py` enforces these tables.

A field declares its `reach` in `jobs.py`, and a trigger needs a row here. One that declares nothing is barred, and
a test fails.
"""

from dataclasses import dataclass

from wakeline.model.jobs import JOB_FIELDS
from wakeline.model.reach_rules import Barred, Derived, FieldReach, Inherits, Scope, Sets

__all__ = ["FIELDS", "TRIGGERS", "Barred", "Derived", "FieldReach", "Inherits", "Scope", "Sets", "Trigger"]

FIELDS: dict[str, FieldReach] = {name: field.spec.reach for name, field in JOB_FIELDS.items()}


@dataclass(frozen=True)
class Trigger:
    """The agent may choose this trigger.

    A watcher reads files, pages or processes on the agent's behalf, so the agent needs one of `toolsets` to make it.
    """

    toolsets: frozenset[str] = frozenset()


TRIGGERS: dict[str, Trigger | Barred] = {
    "cron": Trigger(),
    "rrule": Trigger(),
    "interval": Trigger(),
    "once": Trigger(),
    "reboot": Trigger(),
    "after": Trigger(),  # the jobs that it names are checked like those of `context_from`
    "manual": Trigger(),
    "event": Trigger(),
    "silence": Trigger(),
    "file": Trigger(frozenset({"file", "terminal"})),
    "process": Trigger(frozenset({"terminal"})),
    "url": Trigger(frozenset({"web"})),
    "feed": Trigger(frozenset({"web"})),
    "calendar": Trigger(frozenset({"web"})),  # only at an address: see watch_access.py
    "mail": Barred(),  # it would send a password from .env to a server of the agent's choice
    "hook": Barred(),  # it would open a way in from outside
    "ping": Barred(),
    "command": Trigger(frozenset({"terminal"})),
}
