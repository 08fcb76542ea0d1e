"""The promises that hold at any speed. Each check yields a line for each breach."""

from collections import Counter, defaultdict

from tests.faults.agents import check_approvals, check_calls, check_replies
from tests.faults.changes import changes_in, changes_seen
from tests.faults.evidence import attempts_begun
from tests.faults.liveness import check_liveness
from tests.faults.turns import check_turns
from wakeline.model.runs import FAILURES

# An alert is held back if the chat has had the same one lately, whether or not the job has recovered since.
_HELD_BACK = [("suppressed", "duplicate"), ("suppressed", "flapping")]


def slots_of(run, evidence):
    period = evidence.owed[run.job_id].period
    return [run.scheduled_at + n * period for n in range(run.slots)] if period else []


def check_slots(evidence):
    recorded = Counter((run.job_id, slot) for run in evidence.runs for slot in slots_of(run, evidence))
    for job_id, owed in evidence.owed.items():
        mine = {slot for job, slot in recorded if job == job_id}
        due = set(owed.slots(max([evidence.end, *mine])))
        yield from (f"slot missing: {job_id} at {slot}" for slot in sorted(due - mine))
        yield from (f"slot never due: {job_id} at {slot}" for slot in sorted(mine - due))
    yield from (f"slot doubled: {job} at {slot}" for (job, slot), count in recorded.items() if count > 1)


def check_runs(evidence):
    yield from (f"run unfinished: {run.id} is {run.status}" for run in evidence.runs if not run.finished)


def check_commands(evidence):
    runs = {run.id: run for run in evidence.runs}
    starts = [effect for effect in evidence.effects if effect.step == "start"]
    started_by = defaultdict(list)
    for start in starts:
        started_by[start.job_id, start.slot].append(start.run_id)
    for (job_id, slot), run_ids in started_by.items():
        if len(run_ids) > 1 + evidence.owed[job_id].retries:
            yield f"command repeated: {job_id} at {slot}, by {', '.join(run_ids)}"
    for (run_id, attempt), count in Counter((start.run_id, start.attempt) for start in starts).items():
        if count > 1:
            yield f"attempt repeated: {attempt} of {run_id} started {count} times"
        if run_id not in runs or attempt > attempts_begun(runs[run_id]):
            yield f"start unrecorded: attempt {attempt} of {run_id}"
    ends = {(effect.run_id, effect.attempt) for effect in evidence.effects if effect.step == "end"}
    for run in evidence.runs:
        attempt, journal = run.attempt, evidence.journals.get(run.id)
        if journal:  # The run may have gone on in a later attempt, and its steps still carry the first.
            attempt = journal[0].attempt
        if run.status == "succeeded" and (run.id, attempt) not in ends:
            yield f"success without work: {run.id}"


def check_changes(evidence):
    for job_id in (job_id for job_id, owed in evidence.owed.items() if owed.period is None):
        seen = Counter(changes_seen(evidence.runs, job_id))
        yield from (f"change lost: {n} of {job_id}" for n in range(1, evidence.changes + 1) if not seen[n])
        yield from (
            f"change doubled: {n} of {job_id}"
            for n, count in seen.items()
            if count > 1 or n > evidence.changes
        )


def _is_whole(text, run):
    return text.endswith(run.id) and changes_in(text) == changes_in(run.change or "")


def check_messages(evidence):
    ids, copies = defaultdict(set), Counter(message["key"] for message in evidence.messages)
    runs = {run.id: run for run in evidence.runs}
    for message in evidence.messages:
        run = runs.get(message["run_id"])
        ids[message["run_id"], message["status"]].add(message["key"])
        # A late result may have corrected a `lost` that the chat was told of.
        if run is None or message["status"] not in (run.status, "lost"):
            yield f"message unfounded: {message}"
        elif message["status"] == "succeeded" and not _is_whole(message["text"], run):
            yield f"message garbled: {message}"
    yield from (f"message under several ids: {about}" for about, keys in ids.items() if len(keys) > 1)
    yield from _check_deliveries(evidence, ids, copies)


def _check_deliveries(evidence, ids, copies):
    """Compares what each run's record says was sent with what the chat has received."""
    for run in evidence.runs:
        if run.status != "succeeded" and run.status not in FAILURES:
            continue
        told = [(delivery.status, delivery.reason) for delivery in run.deliveries]
        # The alert of a late result comes after that of the `lost` which it corrected.
        if run.status in FAILURES and told and told[-1] in _HELD_BACK:
            if not any(m["job_id"] == run.job_id and m["status"] == run.status for m in evidence.messages):
                yield f"message lost: the alert that {run.id} repeats"
            if any(status != "suppressed" for status, _ in told) and (run.id, "lost") not in ids:
                yield f"message lost: {run.id} lost, recorded as {told}"
            continue
        sent = [delivery for delivery in run.deliveries if delivery.status == "sent"]
        # After a late result, the record also keeps the delivery of the `lost` that it corrected.
        final = ids.get((run.id, run.status), set())
        received = final | ids.get((run.id, "lost"), set())
        waiting = any(status not in ("sent", "suppressed") for status, _ in told)
        if waiting or not final or {delivery.message_id for delivery in sent} != received:
            yield f"message lost: {run.id} {run.status}, recorded as {told}"
        elif any(copies[delivery.message_id] > 1 and not delivery.possible_duplicate for delivery in sent):
            yield f"repeat unmarked: the message of {run.id}, {', '.join(sorted(received))}"


def check_staging(evidence):
    yield from (f"mishap: {mishap}" for mishap in evidence.mishaps)


CHECKS = (
    check_staging,
    check_slots,
    check_runs,
    check_commands,
    check_calls,
    check_replies,
    check_approvals,
    check_changes,
    check_messages,
    check_turns,
    check_liveness,
)


def breaches(evidence, checks=CHECKS):
    return [breach for check in checks for breach in check(evidence)]
