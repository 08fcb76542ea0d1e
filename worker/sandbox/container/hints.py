"""Adds a likely cause to a failure that the command itself reports only as "denied" or "not found"."""

from dataclasses import replace

from worker.sandbox.command import CommandOutcome
from worker.sandbox.container.layout import Bind
from worker.sandbox.container.lifecycle import Container
from worker.sandbox.container.user import User

_READ, _WRITE, _ENTER = 4, 2, 1


def with_hint(outcome: CommandOutcome, container: Container) -> CommandOutcome:
    hit_a_limit = outcome.cause is not None and outcome.exit_code is not None
    if outcome.status != "failed" or hit_a_limit:
        return outcome
    hint = _hint(container)
    if not hint:
        return outcome
    if outcome.cause:
        return replace(outcome, cause=f"{outcome.cause} {hint}")
    return replace(outcome, cause=hint)


def _hint(container: Container) -> str | None:
    plan = container.plan
    given = {plan.cwd, *(mount.target for mount in plan.enclosure.mounts)}
    for cover in plan.layout.covers:
        if cover.hides and cover.target in given:
            return (
                f"{cover.hides.path} is hidden from containers, so the job saw it empty. "
                "Give the job another `cwd` or mount, such as workspace/."
            )
    for bind in plan.layout.binds:
        if bind.target in given and bind.source not in container.mapped and not _has_access(bind, plan.user):
            return (
                f"The container's user {plan.user.uid}:{plan.user.gid} has no "
                f"{'read' if bind.read_only else 'write'} access to {bind.source.path}. "
                "Set the job's `user`, or `sandbox.user` in config.yaml, to its owner, or chown it."
            )
    return None


def _has_access(bind: Bind, user: User) -> bool:
    """Whether the mode bits of the mount's source let the user do what the mount is for."""
    if user.uid == 0:  # root, or the user of a rootless engine
        return True
    try:
        status = bind.source.path.stat()
    except OSError:
        return True
    needed = _READ
    if not bind.read_only:
        needed |= _WRITE
    if bind.source.is_folder:
        needed |= _ENTER
    if status.st_uid == user.uid:
        granted = status.st_mode >> 6
    elif status.st_gid == user.gid:
        granted = status.st_mode >> 3
    else:
        granted = status.st_mode
    return granted & needed == needed
