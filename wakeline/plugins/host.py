"""Calls into one loaded plugin. Whatever its code raises comes out as a WakelineError."""

import asyncio
import inspect
import traceback
import weakref
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from threading import Lock, Thread, current_thread, main_thread
from typing import Any

from wakeline.common.errors import WakelineError
from wakeline.common.masking import Mask
from wakeline.plugins import modules
from wakeline.plugins.sources import PluginSource

_MAX_PROBLEM = 2000


class PluginFailed(WakelineError):
    """Its text names the plugin already."""


class Host:
    """The plugin's modules and its event loop last as long as something, such as a run, holds this."""

    def __init__(self, source: PluginSource, mask: Mask) -> None:
        self.source = source
        self.package = modules.new_package_name()
        self._mask = mask
        self._lock = Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        weakref.finalize(self, modules.forget, self.package).atexit = False

    def call(self, what: str, function: Callable[..., object], /, *args: object, **kwargs: object) -> Any:
        """The result of a plain or an async function."""
        with self.guarded(what):
            result = function(*args, **kwargs)
        return self.start(what, result).result() if inspect.isawaitable(result) else result

    def command(self, what: str, run: Callable[[], object]) -> object:
        """Like `call`, for a command of the CLI: there a plugin may exit, and its reader may hang up."""
        ended: list[BaseException] = []

        async def awaited(work: Awaitable[object]) -> object:
            try:
                return await work
            except (SystemExit, BrokenPipeError) as end:
                ended.append(end)
                return None

        def begin() -> object:
            try:
                result = run()
            except (SystemExit, BrokenPipeError) as end:
                ended.append(end)
                return None
            return awaited(result) if inspect.isawaitable(result) else result

        result = self.call(what, begin)
        if ended:
            raise ended[0]
        return result

    def start(self, what: str, work: Awaitable[object]) -> Future[object]:
        """Each plugin has one loop: its clients stay usable, and a call that blocks holds up no one else."""

        async def finish() -> object:
            with self.guarded(what):
                return await work

        with self._lock:
            if self._loop is None:
                loop = self._loop = asyncio.new_event_loop()
                Thread(target=_serve, args=(loop,), name=f"Plugin {self.source.name}", daemon=True).start()
                weakref.finalize(self, loop.call_soon_threadsafe, loop.stop).atexit = False
        return asyncio.run_coroutine_threadsafe(finish(), self._loop)

    @contextmanager
    def guarded(self, what: str) -> Iterator[None]:
        try:
            yield
        except (WakelineError, GeneratorExit):
            raise
        except BaseException as error:
            if _is_from_outside(error):
                raise
            raise PluginFailed(self.problem(f"{what} failed{self._place(error)}: {_cause(error)}")) from None

    def problem(self, text: str) -> str:
        return self._mask.text(f"Plugin {self.source.name}: {text}")[:_MAX_PROBLEM]

    def failure(self, what: str, error: WakelineError) -> str:
        return str(error) if isinstance(error, PluginFailed) else self.problem(f"{what} failed: {error}")

    def _place(self, error: BaseException) -> str:
        """The deepest line of the plugin's own, since that is where its author can act."""
        origin = self.source.origin
        package = self.package if isinstance(origin, Path) else origin.module.partition(".")[0]
        places = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] == package
        ]
        if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_absolute():
            places.append((error.filename, error.lineno or 1))
        return " at {}, line {}".format(*places[-1]) if places else f" in {self.source.place}"


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
            break
        except (SystemExit, KeyboardInterrupt):  # from a task that the plugin started by itself
            continue
    tasks = asyncio.all_tasks(loop)
    for task in tasks:
        task.cancel()
    if tasks:
        loop.run_until_complete(asyncio.wait(tasks, timeout=5))
    loop.close()


def _is_from_outside(error: BaseException) -> bool:
    """Ctrl-C, or a run that cancels its call."""
    if not isinstance(error, asyncio.CancelledError):
        return isinstance(error, KeyboardInterrupt) and current_thread() is main_thread()
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return task is not None and task.cancelling() > 0


def _cause(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called sys.exit({'' if error.code is None else repr(error.code)})"
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
