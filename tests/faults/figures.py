"""What a trial came to."""

from collections import Counter

from tests.faults.checker import breaches, slots_of
from tests.faults.tracing import rescue_times, untraced


def outcomes(evidence):
    """Counts of the slots that were due."""
    return Counter(
        f"skipped ({run.reason})" if run.status == "skipped" else run.status
        for run in evidence.runs
        for slot in slots_of(run, evidence)
        if slot <= evidence.end
    )


def _listed(counts):
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())


def _kind(run):
    if run.trigger == "watcher":
        return "watcher"
    if run.job.runtime == "container":
        return "container"
    return run.job.kind


def _longest_pause(evidence):
    """The most seconds between two starts of a frequent job, and that job."""
    last_start, longest = {}, (0, "none")
    for effect in evidence.effects:
        if effect.step == "start" and not evidence.owed[effect.job_id].is_rare:
            pause = effect.seen_at - last_start.get(effect.job_id, effect.seen_at)
            longest = max(longest, (pause, effect.job_id))
            last_start[effect.job_id] = effect.seen_at
    return longest


def count_resumed(evidence):
    """How many runs have steps of more than one attempt in their journal."""
    return sum(len({step.attempt for step in journal}) > 1 for journal in evidence.journals.values())


def report(evidence):
    slots, rescues = outcomes(evidence), rescue_times(evidence)
    faults = Counter(f"{fault.kind} {fault.target.split('-')[0]}" for fault in evidence.faults)
    keys = [message["key"] for message in evidence.messages]
    kinds = Counter(_kind(run) for run in evidence.runs if run.attempt)
    conversation = evidence.conversation
    turns = Counter(turn.status for turn in conversation.turns)
    answers = [reply for reply in conversation.replies if reply.startswith("answer ")]
    steps = Counter(effect.step for effect in evidence.effects)
    pause, paused_job = _longest_pause(evidence)
    watchers = sum(owed.period is None for owed in evidence.owed.values())
    return "\n".join(
        [
            f"slots: {slots.total()} ({_listed(slots)})",
            f"succeeded: {slots['succeeded'] / slots.total():.2%}",
            f"runs that started: {kinds.total()} ({_listed(kinds)})",
            f"model calls: {sum(effect.step.startswith('ask') for effect in evidence.effects)}",
            f"tool calls: {sum(count for step, count in steps.items() if step.startswith('call-'))}",
            f"answers: {steps['approve-start']} starts and {steps['approve-call']} calls approved, "
            f"{steps['deny-call']} calls denied",
            f"runs that went on after an interruption: {count_resumed(evidence)}",
            f"incoming messages: {conversation.asked}; turns: {turns.total()} ({_listed(turns)})",
            f"replies: {len(set(answers))}, and {len(answers) - len(set(answers))} repeats",
            f"changes: {evidence.changes * watchers} ({evidence.changes} for each of {watchers} watchers)",
            f"faults: {faults.total()} ({_listed(faults)})",
            f"retried attempts: {sum(len(run.earlier_attempts) for run in evidence.runs)}",
            f"messages: {len(set(keys))}, and {len(keys) - len(set(keys))} repeats under the same id",
            f"notices: {len({notice['key'] for notice in evidence.notices})}",
            f"longest pause of a frequent job: {pause:.1f} s ({paused_job})",
            f"rescues after a kill: {len(rescues)}, the slowest in {max(rescues, default=0):.1f} s",
            f"breaches: {len(breaches(evidence))}",
            f"outcomes with no fault: {len(list(untraced(evidence)))}",
        ]
    )
