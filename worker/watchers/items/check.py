"""The check of every watcher of items: reads its sources, and passes on the items whose ids it has not seen.

The seen ids are the watcher's baseline. So one step of the store notes an item as seen and hands it to the job.
"""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from wakeline.common.errors import WakelineError
from wakeline.common.json_values import texts_in, with_texts_changed
from wakeline.common.patterns import pattern
from wakeline.store.watchers import Change
from worker.watchers.check import CheckContext, Observation
from worker.watchers.excerpt import MAX_LINES, shown_line
from worker.watchers.items.calendar_source import CalendarSource
from worker.watchers.items.feed_source import FeedSource
from worker.watchers.items.json_source import JsonSource
from worker.watchers.items.mail_source import MailSource
from worker.watchers.items.seen import SourceState, read_baseline, short_hash, write_baseline
from worker.watchers.items.source import Batch, Item, Source
from worker.watchers.sight import Sight, counted

_MAX_THREADS = 32


def _sources(context: CheckContext) -> list[Source]:
    match context.watch.kind:
        case "feed":
            return [FeedSource(context, address) for address in context.watch.sources]
        case "mail":
            return [MailSource(context)]
        case "calendar":
            return [CalendarSource(context)]
        case _:
            return [JsonSource(context)]


class ItemCheck:
    def __init__(self, context: CheckContext, failures: int) -> None:
        """If one source fails while others work, that is reported after `failures` checks in a row."""
        self._context = context
        self._sources = {
            short_hash(context.watch.kind, *source.identity): source for source in _sources(context)
        }
        # With `checked`, several checks in a row may take days.
        self._max_failures = 1 if context.watch.checked else failures
        self._failures: Counter[str] = Counter()

    def look(self, baseline: str | None) -> Observation | None:
        before = read_baseline(baseline)
        batches, problems = self._read_all(before)
        self._failures = Counter({name: self._failures[name] + 1 for name in problems})
        if not batches and not problems and before.keys() == self._sources.keys():
            return None

        states = {name: state for name, state in before.items() if name in self._sources}
        seen = {known for state in before.values() for known in state.ids.split()}
        new_items = []
        for name, batch in batches.items():
            listed = []
            for item in batch.items:
                ids = [short_hash(each) for each in item.ids]
                # The first check of a source only sets its baseline.
                if name in before and seen.isdisjoint(ids):
                    seen.update(ids)
                    new_items.append(item)
                listed += ids
            states[name] = before.get(name, SourceState("", "")).after(batch.cursor, listed)
        return Observation(
            write_baseline(states),
            self._change([item for item in new_items if self._is_wanted(item)]),
            blind=_summary(list(problems.values())),
            stays_blind=any(count >= self._max_failures for count in self._failures.values()),
            again_at=min((batch.again_at for batch in batches.values() if batch.again_at), default=None),
            sight=self._sight(list(batches.values()), is_first=not before),
        )

    def _sight(self, batches: list[Batch], *, is_first: bool) -> Sight | None:
        if not self._context.by_hand:
            return None
        kind = self._context.watch.kind
        items = [item for batch in batches for item in batch.items]
        if kind == "calendar":
            items = [item for batch in batches for item in batch.coming]
            summary = f"It sees {counted(len(items), 'event')} whose time to fire is in the next two days."
        elif kind == "mail" and not is_first:
            summary = f"The login works. It sees {counted(len(items), 'message')} since its last check."
        else:
            summary = f"It sees {counted(len(items), 'item')}."
        if kind in ("feed", "mail"):
            items.reverse()  # the newest first
        lines = [_line(item) for item in items if self._is_wanted(item)]
        if len(lines) < len(items):
            summary += f" Its filters leave {len(lines):,}."
        return Sight(summary, lines, tuple({batch.note for batch in batches if batch.note}))

    def _read_all(self, before: dict[str, SourceState]) -> tuple[dict[str, Batch], dict[str, str]]:
        """What has changed and what has failed, by source. Raises if no source could be read."""

        def read(name: str) -> Batch | WakelineError | None:
            try:
                return self._sources[name].read(before[name].cursor if name in before else None)
            except WakelineError as error:
                return error

        if len(self._sources) == 1:
            answers = [read(name) for name in self._sources]
        else:
            with ThreadPoolExecutor(_MAX_THREADS, "Reading feeds") as pool:
                answers = list(pool.map(read, self._sources))
        errors = [answer for answer in answers if isinstance(answer, WakelineError)]
        if len(errors) == len(answers):
            raise errors[0]
        batches, problems = {}, {}
        for name, answer in zip(self._sources, answers, strict=True):
            if isinstance(answer, WakelineError):
                problems[name] = WakelineError.__str__(answer)
            elif answer:
                batches[name] = answer
                if answer.problem:
                    problems[name] = answer.problem
        return batches, problems

    def _is_wanted(self, item: Item) -> bool:
        matching = self._context.watch.matching
        if not item.is_wanted or matching is None:
            return item.is_wanted
        lines = (line for text in texts_in(item.data) for line in text.splitlines())
        return any(map(pattern(matching).finds, lines))

    def _change(self, items: list[Item]) -> Change | None:
        if not items:
            return None
        mask = self._context.mask()
        lines = [shown_line(_line(item), mask) for item in items]
        stored = [
            f"{line}\n{_storable(json.dumps(with_texts_changed(item.data, mask.text), ensure_ascii=False))}"
            for line, item in zip(lines, items, strict=True)
        ]
        return Change(lines[:MAX_LINES], len(lines[MAX_LINES:]), stored)


def _line(item: Item) -> str:
    return " ".join(_storable(item.line).split())


def _storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _summary(problems: list[str]) -> str | None:
    if len(problems) > 1:
        return f"{len(problems)} of its feeds fail. {' '.join(problems)}"
    return next(iter(problems), None)
