"""The kinds of check: how often each runs, and its class, which is imported when a watcher first needs it."""

from dataclasses import dataclass

from worker.watchers.check import Check, CheckContext


@dataclass(frozen=True)
class CheckPace:
    every: float | None  # the default seconds between checks; None for `pulse.tick`
    failures: int  # in a row, before they are reported
    max_wait: float  # seconds that checks wait for a thread before more threads are started
    max_new_threads: int  # started at a time; few for commands, since each may need a container


PACES = {
    "file": CheckPace(every=None, failures=1, max_wait=0.1, max_new_threads=256),
    "process": CheckPace(every=None, failures=1, max_wait=0.1, max_new_threads=16),
    "url": CheckPace(every=900, failures=3, max_wait=0.25, max_new_threads=8),
    "command": CheckPace(every=60, failures=3, max_wait=0.5, max_new_threads=2),
    "feed": CheckPace(every=900, failures=3, max_wait=0.25, max_new_threads=8),
    "mail": CheckPace(every=120, failures=3, max_wait=0.25, max_new_threads=8),
    "calendar": CheckPace(every=900, failures=3, max_wait=0.25, max_new_threads=8),
}


def check_for(context: CheckContext) -> Check:
    if context.watch.has_items:
        from worker.watchers.items.check import ItemCheck

        return ItemCheck(context, PACES[context.watch.kind].failures)
    match context.watch.kind:
        case "file":
            from worker.watchers.file import FileCheck

            return FileCheck(context)
        case "process":
            from worker.watchers.process import ProcessCheck

            return ProcessCheck(context)
        case "url":
            from worker.watchers.url import UrlCheck

            return UrlCheck(context)
        case _:
            from worker.watchers.command import CommandCheck

            return CommandCheck(context)
