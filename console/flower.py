"""Runs Flower, Celery's web monitor. It runs in this process, so that no password shows in a command line."""

import logging
import os
import sys
import time
from threading import Event, Thread

from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.runtime.broker import celery_app

log = logging.getLogger(__name__)

USER = "wakeline"
_POLL_MS = 200
_STOP_SECONDS = 5
# A worker has a new name after each start, so the old names would pile up.
_FORGET_WORKER_SECONDS = 3600


def run_flower(redis_url: str, token: str, host: str, port: int, stop: Event) -> None:
    try:
        from flower import command
        from flower.app import Flower
        from flower.urls import settings
        from tornado.ioloop import PeriodicCallback
        from tornado.options import options
    except ImportError:
        fix = f"Run `{sys.executable} -m pip install flower`."
        raise WakelineError("Flower is not installed", fix) from None

    # If Flower could revoke a task, its run would stay queued, and the beat would publish it again and again.
    options.read_only = True
    options.purge_offline_workers = _FORGET_WORKER_SECONDS
    try:
        command.apply_env_options()
    except (ValueError, TypeError) as error:
        raise BadInput(f"a FLOWER_ variable cannot be used ({error})", "Correct it, or unset it.") from None
    options.address = host
    options.port = port
    options.basic_auth = [f"{USER}:{token}"]
    command.extract_settings()
    command.setup_logging()

    app = celery_app(redis_url)
    # Flower reads the queues' lengths with a client of its own, which takes its TLS options only from here.
    app.conf.broker_use_ssl = app.connection().ssl or False
    # Flower's threads retry by themselves. If kombu retried for ever inside one, Flower could not exit.
    app.conf.broker_transport_options |= {"max_retries": 0}
    flower = Flower(capp=app, options=options, **settings)
    try:
        port = flower.start_http_server()
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or "there is no such host"
        cause = f"Flower cannot listen on {quoted(host)}, port {port}: {why}"
        raise WakelineError(cause, "Give another --host or --port.") from None
    shown = f"[{host}]" if ":" in host else host
    log.info(
        "Flower: http://%s:%s as user %s. `wakeline dashboard --token` prints the password.",
        shown,
        port,
        USER,
    )

    def stop_if_asked() -> None:
        if stop.is_set():
            flower.stop()

    PeriodicCallback(stop_if_asked, _POLL_MS).start()
    Thread(target=_force_exit_after, args=(stop,), daemon=True).start()
    flower.start()


def _force_exit_after(stop: Event) -> None:
    """Ends the process a few seconds after `stop` is set.

    Flower waits for its threads when it stops, and one that lost Redis during a request may never return.
    """
    stop.wait()
    time.sleep(_STOP_SECONDS)
    os._exit(0)
