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
    """An error in a plugin's code. Its text already names the plugin."""


class Host:
    """Runs the code of one loaded plugin. The `what` of each method names the call in error messages.

    The plugin's modules and its event loop are kept for as long as something, such as a run, holds this object.
    """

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
        if inspect.isawaitable(result):
            return self.start(what, result).result()
        return result

    def command(self, what: str, run: Callable[[], object]) -> object:
        """Like `call`, for a plugin's CLI command.

        `sys.exit()` and a closed pipe are normal ways for a command to end, so they are raised as they are.
        """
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
            if inspect.isawaitable(result):
                return awaited(result)
            return result

        result = self.call(what, begin)
        if ended:
            raise ended[0]
        return result

    def start(self, what: str, work: Awaitable[object]) -> Future[object]:
        """Starts an awaitable on the plugin's own event loop.

        With one loop for each plugin, its async clients stay usable between calls, and it blocks no other plugin.
        """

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
        """Turns whatever the plugin's code raises into a PluginFailed."""
        try:
            yield
        except (WakelineError, GeneratorExit):
            raise
        except BaseException as error:
            if _is_from_outside(error):
                raise
            raise PluginFailed(
                self.problem(f"{what} failed{self._location(error)}: {_cause(error)}")
            ) from None

    def problem(self, text: str) -> str:
        """The text as a message about this plugin, with secrets masked."""
        return self._mask.text(f"Plugin {self.source.name}: {text}")[:_MAX_PROBLEM]

    def failure(self, what: str, error: WakelineError) -> str:
        """The error as a message about this plugin."""
        if isinstance(error, PluginFailed):
            return str(error)
        return self.problem(f"{what} failed: {error}")

    def _location(self, error: BaseException) -> str:
        """Names the deepest line of the traceback that is the plugin's own, since its author can act there."""
        origin = self.source.origin
        package = self.package
        if not isinstance(origin, Path):
            package, _, _ = origin.module.partition(".")
        places = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] == package
        ]
        if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_absolute():
            places.append((error.filename, error.lineno or 1))
        if not places:
            return f" in {self.source.place}"
        file, line = places[-1]
        return f" at {file}, line {line}"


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
    """Whether the error is Ctrl-C or a run that cancels its call, and so not the plugin's fault."""
    if not isinstance(error, asyncio.CancelledError):
        return isinstance(error, KeyboardInterrupt) and current_thread() is main_thread()
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return task is not None and task.cancelling() > 0


def _cause(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        if error.code is None:
            return "it called sys.exit()"
        return f"it called sys.exit({error.code!r})"
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:  # its __str__ is the plugin's code too
        text = ""
    if not text:
        return type(error).__name__
    return f"{type(error).__name__}: {text}"
