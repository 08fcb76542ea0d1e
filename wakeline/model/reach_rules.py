"""The rules that say what an agent may do with a job field. Each field of `Job` names one as its `reach`."""

from dataclasses import dataclass
from typing import Literal

# The jobs in which a field has an effect: all, those that use a sandbox, those whose sandbox is a container,
# and those that ask a model.
Scope = Literal["all", "sandbox", "container", "model"]


@dataclass(frozen=True)
class Sets:
    """The agent may choose the value. `Grant` limits some of these fields, such as `cwd` to its maker's folder.

    The maker is the job whose agent creates or changes another job.
    """

    defaults_to_makers: bool = False  # if the agent gives no value, the new job gets its maker's
    in_tool: bool = True  # the `cronjob` tool has an argument for it


@dataclass(frozen=True)
class Inherits:
    """A job that the agent makes gets its maker's value.

    The agent cannot manage a job of this scope that has another value.
    """

    scope: Scope | None = "all"  # None: no value grants more rights, so any value is allowed


@dataclass(frozen=True)
class Barred:
    """Only the owner may set the field.

    If a job of this scope has any value but the default, the agent cannot manage that job.
    """

    scope: Scope | None = "all"  # None: `Grant` has a check of its own for it
    unless_makers: bool = False  # the value that its maker has is allowed too


@dataclass(frozen=True)
class Derived:
    """Wakeline sets the field itself, whatever the agent asks for."""


FieldReach = Sets | Inherits | Barred | Derived
