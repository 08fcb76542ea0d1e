"""An agent repeats no finished call, asks for no stored reply again, and does nothing that was not approved."""

import json
import re
from collections import Counter, defaultdict

from tests.faults.evidence import attempts_begun
from tests.faults.model import CALLS, GUARDED_CALL

_TIMES_ASKED = re.compile(r"asked-(\d+)-times")


def _steps_by_script(evidence):
    """How often each step was logged, for each run and each attempt that ran its script."""
    steps = defaultdict(Counter)
    for effect in evidence.effects:
        steps[effect.run_id, effect.attempt][effect.step] += 1
    return steps


def _lost_attempts(run):
    return [attempt.attempt for attempt in run.earlier_attempts if attempt.status == "lost"]


def check_calls(evidence):
    """Not even a call that was cut off is made again. Only a retry after a real failure starts afresh."""
    steps_by_script = _steps_by_script(evidence)
    for (run_id, _), steps in steps_by_script.items():
        for step, count in steps.items():
            if step.startswith("call-") and count > 1:
                yield f"tool call repeated: {step} of {run_id}, {count} times"
    for run in evidence.runs:
        if not run.job.asks_model:
            continue
        beginnings = sum(
            steps_by_script[run.id, attempt]["ask-1"] > 0 for attempt in range(1, run.attempt + 1)
        )
        real_failures = len(run.earlier_attempts) - len(_lost_attempts(run))
        if beginnings > 1 + real_failures:
            yield f"run started afresh: {run.id} began {beginnings} times"
        if run.job.kind == "prompt" and run.status == "succeeded":
            steps = steps_by_script[run.id, evidence.journals[run.id][0].attempt]
            made = sum(steps[f"call-{number}"] > 0 for number in range(1, CALLS + 1))
            # Each interruption may have cut one call off before it did its work.
            if made + steps["deny-call"] + len(run.earlier_attempts) < CALLS:
                yield f"tool call left out: {run.id} made {made}"


def check_replies(evidence):
    steps_by_script = _steps_by_script(evidence)
    runs = {run.id: run for run in evidence.runs}
    for (run_id, _), steps in steps_by_script.items():
        for step, count in steps.items():
            if step.startswith("ask-") and run_id in runs and count > attempts_begun(runs[run_id]):
                yield f"model call repeated: {step} of {run_id}, {count} times"
    for run_id, journal in evidence.journals.items():
        if not journal:
            continue
        steps = steps_by_script[run_id, journal[0].attempt]
        replies = [entry for entry in journal if entry.kind == "reply"]
        for number, reply in enumerate(replies, 1):
            later_requests = steps[f"ask-{number}"] - int(_TIMES_ASKED.search(json.dumps(reply.reply))[1])
            # A worker that was frozen or cut off may send its request late, when another has stored the reply.
            latecomers = sum(attempt < reply.attempt for attempt in _lost_attempts(runs[run_id]))
            if later_requests > latecomers:
                yield f"stored reply asked for again: reply {number} of {run_id}"


def check_approvals(evidence):
    """Goes by the order of the log, and not by what the runs' records say was approved."""
    asking_first = {job_id for job_id, owed in evidence.owed.items() if owed.asks_first}
    approved_starts, approved_calls, answered_calls = set(), set(), set()
    for effect in evidence.effects:
        call = effect.run_id, effect.attempt
        if effect.step == "approve-start":
            if effect.run_id in approved_starts:
                yield f"question repeated: the start of {effect.run_id}"
            approved_starts.add(effect.run_id)
        elif effect.step in ("approve-call", "deny-call"):
            if call in answered_calls:
                yield f"question repeated: the call of {effect.run_id}"
            answered_calls.add(call)
            if effect.step == "approve-call":
                approved_calls.add(call)
        elif effect.step == f"call-{GUARDED_CALL}" and call not in approved_calls:
            yield f"call not approved: {effect.step} of {effect.run_id}"
        elif (
            effect.step == "start" and effect.job_id in asking_first and effect.run_id not in approved_starts
        ):
            yield f"start not approved: {effect.run_id}"
