"""The side of `up`: one thread, which runs one listing at a time."""

import json
import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from threading import Event, Thread

from typer.main import get_command

from console.cli.app import build_app
from console.cli.arguments import split_profile
from console.cli.scope import prepared_context
from console.cli.terminal import Piece, collected
from console.listings.asking import PATIENCE_SECONDS, SOCKET_NAME, STARTED_AT, circumstances, is_listing
from gateway_bridge.public import Catalog
from wakeline.config.home import Home
from wakeline.operations.context import Context
from wakeline.store import Store

log = logging.getLogger(__name__)

# A longer list would hold up the dashboard, and `up` would keep the memory that it took.
MAX_JOBS = 500
_MAX_REQUEST_BYTES = 2**16


@contextmanager
def answering_listings(home: Home) -> Iterator[None]:
    """It starts a thread, so the services must have been forked before."""
    path, stop = home.state / SOCKET_NAME, Event()
    with ExitStack() as held:
        listener = held.enter_context(socket.socket(socket.AF_UNIX))
        try:
            path.unlink(missing_ok=True)
            listener.bind(str(path))
            held.callback(path.unlink, missing_ok=True)
            path.chmod(0o600)  # nobody can connect before `listen`
            listener.listen(8)
        except OSError as error:
            log.info("`cron list` will be slower, because %s cannot be a socket: %s", path, error)
        else:
            held.callback(stop.set)
            Thread(target=_serve, args=(listener, home, stop), name="listings", daemon=True).start()
        yield


def _serve(listener: socket.socket, home: Home, stop: Event) -> None:
    while not stop.is_set():
        try:
            connection, _ = listener.accept()
        except OSError:  # such as too many open files
            stop.wait(1)
            continue
        # After any failure the command runs by itself, and so the user sees its own error and exit code.
        with connection, suppress(Exception):
            connection.settimeout(PATIENCE_SECONDS)
            with connection.makefile("rb") as stream:
                request = json.loads(stream.readline(_MAX_REQUEST_BYTES))
            args = request["args"]
            if request["circumstances"] == circumstances() and is_listing(args) and not _code_has_changed():
                connection.sendall(json.dumps(copy_context().run(run_listing, home, args)).encode())


def _code_has_changed() -> bool:
    """Whether the file of any loaded module has been changed since this process started. Raises if one is gone."""
    files = (getattr(module, "__file__", None) for module in sys.modules.copy().values())
    return any(os.stat(file).st_ctime > STARTED_AT for file in files if file)


def run_listing(home: Home, args: list[str]) -> list[Piece] | None:
    """What the command would print, or None if that is too much."""
    name, (command, subcommand, *_) = split_profile(args)
    home = Home(home.root)  # a new one has read no file yet, as in a new process
    profile = home.chosen_profile(name)
    with closing(Store.of(home)) as store:
        if command == "cron" and store.jobs.count(profile.name) > MAX_JOBS:
            return None
        pieces: list[Piece] = []
        collected.set(pieces)
        prepared_context.set(Context(profile, Catalog(), store))
        root = get_command(build_app(command, subcommand))
        with root.make_context("wakeline", args) as parsed:
            root.invoke(parsed)
    return pieces
