"""The owner. Whenever a question reaches a chat, they answer all that are open, and deny every third tool call."""

import re
from contextlib import suppress

from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.operations import questions

_CALL = re.compile(r"echo call-\d+ (.+?) >>")
_DENIES_ONE_IN = 3


class Owner:
    def __init__(self, cluster):
        self._cluster = cluster
        self._decisions = {}  # the operation that answers it, by the question's id
        self._messages_read = 0
        self._calls_seen = 0

    def answer_questions(self):
        """Answers that meet an outage of Redis are given again the next time."""
        received = len(self._cluster.chat.questions())
        if received == self._messages_read:
            return
        with suppress(StoreUnavailable):
            for run in questions.waiting_runs(self._cluster.context):
                self._answer(run, run.open_question)
            self._messages_read = received

    def _answer(self, run, question):
        if question.id not in self._decisions:
            self._decisions[question.id] = self._decide(run, question)
        try:
            self._decisions[question.id](self._cluster.context, question.id)
        except WakelineError as error:
            # The pause at a trial's end withdraws questions, and a call to Redis that is repeated finds its own answer.
            if "is closed" not in str(error):
                raise

    def _decide(self, run, question):
        """Logs the decision before Wakeline hears of it, so all that it allows comes later in the log."""
        log = self._cluster.log
        if question.kind == "start":
            log.note("approve-start", f"{run.job_id} {run.id} 0 {run.scheduled_at.isoformat()}")
            return questions.approve
        facts = _CALL.search(question.shown)[1]
        self._calls_seen += 1
        if self._calls_seen % _DENIES_ONE_IN == 0:
            log.note("deny-call", facts)
            return questions.deny
        log.note("approve-call", facts)
        return questions.approve
