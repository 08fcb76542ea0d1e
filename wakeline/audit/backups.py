"""The auditor's check of the backups that `backups.every` asks for."""

from collections.abc import Iterator
from datetime import timedelta

from wakeline.audit.facts import Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import length

# How long a backup may take, besides the grace.
_MAX_BACKUP = timedelta(hours=1)
_CLEARED = "no backup of Wakeline is failing or overdue any more."


def check_backups(situation: Situation) -> Iterator[Finding]:
    """Finds that the last backup has failed, or that the next one has not come, whatever the cause."""
    state = situation.home.backups
    if state is None:
        return
    if state.error:
        cause = Cause(
            "backups", "It is tried again by itself, and no older backup is removed until then.", _CLEARED
        )
        yield Finding("backup", f"Wakeline's own backup has failed: {state.error}", cause)
        return
    expected = state.due_at
    if state.started_at:
        expected = state.started_at + _MAX_BACKUP
    if situation.is_past_grace(expected):
        what = f"Wakeline's own backup was due {length(situation.now - state.due_at)} ago, and has not been made."
        cause = Cause("backups", "The beat makes it. See the beat's log, and restart it.", _CLEARED)
        # After downtime the backup is overdue, but the beat is about to start it. So this waits a while.
        yield Finding("backup", what, cause, since=expected, confirm=situation.grace / 4)
