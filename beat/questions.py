"""Sends a run's question when quiet hours and its job's earlier questions allow it, and lets it expire."""

import logging
from datetime import datetime, timedelta

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home
from wakeline.model import question_words
from wakeline.model.runs import Run
from wakeline.operations.quiet import held_until
from wakeline.store import Store

log = logging.getLogger(__name__)
_UNREADABLE_PAUSE = timedelta(minutes=1)


def look_at_question(home: Home, store: Store, reference: str, now: datetime) -> None:
    """`reference` names the run, as profile/run."""
    profile, _, run_id = reference.partition("/")
    try:
        run = store.runs.get(profile, run_id)
        if run is None:
            store.questions.forget(reference)
        else:
            _advance(home, store, run, now)
    except StoreUnavailable:
        raise
    except Exception:  # one run must not stop the beat. The auditor reports it as late.
        log.exception("The question of run %s cannot be sent.", reference)
        store.questions.postpone(reference, now + _UNREADABLE_PAUSE)


def _advance(home: Home, store: Store, run: Run, now: datetime) -> None:
    refusal = f"nobody answered its question within {question_words.patience(run)}"
    if run.is_try:  # a try sends nothing. Whoever has started it sees the question there.
        store.questions.advance(run, quiet_until=None, notice=None, expiry_notice=None, refusal=refusal)
        return
    quiet_until = None
    if not run.job.urgent:
        quiet_until = held_until(run.job, home.profile(run.profile).usable_settings, now)
    store.questions.advance(
        run,
        quiet_until=quiet_until,
        notice=question_words.question_notice(run),
        expiry_notice=question_words.expiry_notice(run),
        refusal=refusal,
    )
