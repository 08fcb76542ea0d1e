"""Names what may lie behind a failure that the command itself reports only as "denied" or "not found"."""

from dataclasses import replace

from worker.sandbox.command import CommandOutcome
from worker.sandbox.container.layout import Bind
from worker.sandbox.container.lifecycle import Container
from worker.sandbox.container.user import User

_READ, _WRITE, _ENTER = 4, 2, 1


def with_hint(outcome: CommandOutcome, container: Container) -> CommandOutcome:
    hit_a_limit = outcome.cause is not None and outcome.exit_code is not None
    if outcome.status != "failed" or hit_a_limit or not (hint := _hint(container)):
        return outcome
    return replace(outcome, cause=f"{outcome.cause} {hint}" if outcome.cause else hint)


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
        if bind.target in given and bind.source not in container.mapped and not _is_open(bind, plan.user):
            return (
                f"The container's user {plan.user.uid}:{plan.user.gid} has no "
                f"{'read' if bind.read_only else 'write'} access to {bind.source.path}. "
                "Set `sandbox.user` in config.yaml to its owner, or chown it."
            )
    return None


def _is_open(bind: Bind, user: User) -> bool:
    try:
        found = bind.source.path.stat()
    except OSError:
        return True
    needed = _READ | (0 if bind.read_only else _WRITE) | (_ENTER if bind.source.is_folder else 0)
    shift = 6 if found.st_uid == user.uid else 3 if found.st_gid == user.gid else 0
    return user.uid == 0 or (found.st_mode >> shift) & needed == needed  # 0 may be a rootless engine's user
