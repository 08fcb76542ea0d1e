"""Turns a run's journal and its questions into a timeline for people, with secrets masked."""

import json
from collections import deque
from collections.abc import Iterator
from typing import Any, Literal

from wakeline.access.programs import mask_for
from wakeline.model import question_words
from wakeline.model.journal import Step
from wakeline.model.runs import Record, Run, Time
from wakeline.operations.context import Context

_NO_RESULT = "No result is stored, so its outcome is unknown."


class TimelineEntry(Record):
    at: Time | None
    attempt: int | None = None  # None for a question or an answer
    kind: Literal["script", "task", "reply", "tool", "verify", "question", "answer", "full"]
    title: str  # for a tool call, the tool's name
    arguments: str = ""
    text: str = ""
    ok: bool | None = True  # None for a tool call that has no result
    seconds: float | None = None


def timeline_of(context: Context, run: Run) -> list[TimelineEntry]:
    entries = [*_steps(run, context.store.journals.read(run)), *_questions(run)]
    mask = mask_for(context.profile, context.store.connection.url, run.job.env)
    masked = [
        entry.model_copy(
            update={name: mask.text(getattr(entry, name)) for name in ("title", "arguments", "text")}
        )
        for entry in entries
    ]
    return sorted(masked, key=lambda entry: entry.at.timestamp() if entry.at else 0)


def _steps(run: Run, steps: list[Step]) -> Iterator[TimelineEntry]:
    calls: deque[dict[str, Any]] = deque()  # those of the last reply that have no result yet
    for index, step in enumerate(steps):
        entry = TimelineEntry(at=step.at, attempt=step.attempt, kind="task", title="Task", text=step.text)
        match step.kind:
            case "task":
                yield entry
            case "script":
                yield entry.model_copy(update={"kind": "script", "title": "Script"})
            case "reply":
                parts = (step.reply or {}).get("parts", [])
                calls = deque(part for part in parts if part["part_kind"] == "tool-call")
                text = "\n\n".join(part["content"] for part in parts if part["part_kind"] == "text")
                if text.strip() or not calls:
                    yield entry.model_copy(update={"kind": "reply", "title": "Reply", "text": text})
            case "call" if index == len(steps) - 1:
                text = "It is running." if run.status == "running" else _NO_RESULT
                yield _tool_entry(entry, calls[0]).model_copy(update={"text": text, "ok": None})
            case "result":
                outcome = {"ok": step.ok, "seconds": step.seconds}
                yield _tool_entry(entry, calls.popleft()).model_copy(update=outcome)
            case "verify":
                text = (step.failure and step.failure.reason) or "It passed."
                yield entry.model_copy(
                    update={"kind": "verify", "title": "Verify", "text": text, "ok": step.failure is None}
                )
            case "full":
                yield entry.model_copy(
                    update={"kind": "full", "title": "End of the journal", "text": step.notes[0]}
                )


def _tool_entry(entry: TimelineEntry, call: dict[str, Any]) -> TimelineEntry:
    arguments = call["args"]
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return entry.model_copy(update={"kind": "tool", "title": call["tool_name"][:100], "arguments": arguments})


def _questions(run: Run) -> Iterator[TimelineEntry]:
    for number, question in enumerate(run.questions, 1):
        text = question_words.in_full(run, question)
        yield TimelineEntry(at=question.asked_at, kind="question", title=f"Question {number}", text=text)
        if question.answer:
            text = question_words.outcome(question)
            yield TimelineEntry(at=question.answered_at, kind="answer", title="Answer", text=text)
