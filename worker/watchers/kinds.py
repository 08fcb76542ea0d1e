"""What differs between the kinds of check. Each is imported when a watcher first needs it."""

from dataclasses import dataclass

from worker.watchers.check import Check, Setting


@dataclass(frozen=True)
class CheckPace:
    every: float | None  # seconds; None for `pulse.tick`
    failures: int  # in a row, before they are reported
    patience: float  # seconds that checks wait in line before more threads are started
    most_hired: int  # threads at a time: a command's thread may cost a container


PACES = {
    "file": CheckPace(every=None, failures=1, patience=0.1, most_hired=256),
    "process": CheckPace(every=None, failures=1, patience=0.1, most_hired=16),
    "url": CheckPace(every=900, failures=3, patience=0.25, most_hired=8),
    "command": CheckPace(every=60, failures=3, patience=0.5, most_hired=2),
}


def check_for(setting: Setting) -> Check:
    match setting.watch.kind:
        case "file":
            from worker.watchers.file import FileCheck

            return FileCheck(setting)
        case "process":
            from worker.watchers.process import ProcessCheck

            return ProcessCheck(setting)
        case "url":
            from worker.watchers.url import UrlCheck

            return UrlCheck(setting)
        case _:
            from worker.watchers.command import CommandCheck

            return CommandCheck(setting)
