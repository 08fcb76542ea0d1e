"""What a watcher saw when it was checked by hand, and that in words."""

from typing import Literal

from wakeline.model.runs import Record, Time


class WatchView(Record):
    id: str
    job_id: str
    # `failed`: the watcher cannot see its subject. `unchecked`: no worker has looked, so nothing is known.
    status: Literal["pending", "ok", "failed", "unchecked"]
    asked_at: Time
    worker: str | None = None
    problem: str | None = None  # the cause and the fix, unless the status is `ok`
    summary: str | None = None  # what `lines` are
    lines: tuple[str, ...] = ()
    more: int = 0  # how many lines are left out
    notes: tuple[str, ...] = ()  # what may not be as the user expects
    would_fire: bool | None = None  # None if it has no baseline to compare with
    change: tuple[str, ...] = ()  # what it would fire for

    def unchecked(self, problem: str) -> "WatchView":
        return self.model_copy(update={"status": "unchecked", "problem": problem})

    def headline(self) -> str:
        if self.status == "pending":
            return f"Worker {self.worker} is still checking."
        if self.status == "unchecked":
            return f"It could not be checked now. {self.problem}"
        if self.status == "failed":
            return f"Its check fails, on worker {self.worker}: {self.problem}"
        return f"Checked by worker {self.worker}. {self.summary}"

    def verdict(self) -> str | None:
        if self.status != "ok":
            return None
        if self.would_fire is None:
            return "It has no baseline yet. Its first check takes one, and fires nothing."
        if self.would_fire:
            return "The watcher would fire for this change:"
        return "There is nothing new to fire for."

    def in_words(self, max_lines: int | None = None, *, with_verdict: bool = True) -> str:
        text = [self.headline(), *_indented(self.lines, max_lines, self.more), *self.notes]
        verdict = self.verdict()
        if verdict and with_verdict:
            text += [verdict, *_indented(self.change, max_lines, 0)]
        return "\n".join(text)


def _indented(lines: tuple[str, ...], max_lines: int | None, more: int) -> list[str]:
    shown = [f"  {line}" for line in lines[:max_lines]]
    left_out = len(lines) - len(shown) + more
    if left_out:
        shown.append(f"  (and {left_out:,} more)")
    return shown
