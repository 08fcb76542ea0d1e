"""Downloads the files of people's messages, each message in a thread of its own, and then lets its turn start.

The message is in the store before that. So if this bridge dies, its lease lapses, and the next one downloads them.
"""

import logging
import tempfile
import time
from threading import Thread
from typing import BinaryIO

from gateway_bridge.catalog import Catalog
from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.receiving.fetching import Fetcher, TooLarge
from gateway_bridge.sending.pace import backoff
from gateway_bridge.sending.prepared_message import masked_errors
from wakeline.common.errors import WakelineError
from wakeline.common.masking import Mask, secret_values
from wakeline.config.home import Home, Profile
from wakeline.model.files import RunFile
from wakeline.model.message_extras import ChatFile
from wakeline.model.runs import Run
from wakeline.runtime.run_files import RunFiles
from wakeline.runtime.service import ServiceRuntime, Stopped

log = logging.getLogger(__name__)
_MAX_THREADS = 16
_RENEW_SECONDS = 3
# The time for all files of one message. Later messages of its chat wait behind it, so a failing download is tried
# again only for a part of that.
_MAX_SECONDS = 240
_RETRY_SECONDS = 45


class Downloader:
    def __init__(self, home: Home, catalog: Catalog, service_runtime: ServiceRuntime) -> None:
        self._home = home
        self._catalog = catalog
        self._service_runtime = service_runtime
        self._store = service_runtime.store
        self._threads: dict[str, Thread] = {}  # by profile/run

    def start(self) -> None:
        wakeup = self._store.wakeup("downloads")

        def look() -> None:
            self.take()
            wakeup.wait(_RENEW_SECONDS)

        self._service_runtime.every(0, "Downloading files", look)

    def take(self) -> list[Thread]:
        """Renews this bridge's leases, and starts on the turns that no bridge has. Returns the threads at work."""
        self._threads = {turn: thread for turn, thread in self._threads.items() if thread.is_alive()}
        for turn in self._store.downloads.take(self._threads, _MAX_THREADS - len(self._threads)):
            self._threads[turn] = Thread(target=self._download, args=(turn,), name="Download", daemon=True)
            self._threads[turn].start()
        return list(self._threads.values())

    def _download(self, turn: str) -> None:
        profile, _, run_id = turn.partition("/")
        with self._service_runtime.log_errors("Downloading a message's files"):
            run = self._store.runs.get(profile, run_id)
            if run:
                _MessageDownload(
                    self._home.profile(profile), run, self._catalog, self._service_runtime
                ).work()


class _MessageDownload:
    def __init__(self, profile: Profile, run: Run, catalog: Catalog, service_runtime: ServiceRuntime) -> None:
        self._profile = profile
        self._run = run
        self._catalog = catalog
        self._service_runtime = service_runtime
        self._began = time.monotonic()
        self._received: list[RunFile] = []

    def work(self) -> None:
        run, not_received = self._run, {}
        for file in run.extras.files:
            try:
                self._received.append(self._receive(file))
            except WakelineError as error:
                not_received[file.name] = str(error)
            except OSError as error:
                not_received[file.name] = f"it cannot be written to the disk: {error.strerror}"
        if not_received:
            log.warning("Files of run %s were not received: %s", run.id, not_received)
        downloads = self._service_runtime.store.downloads
        self._service_runtime.retry_until_available(
            lambda: downloads.end(run.profile, run.id, self._received, not_received)
        )

    def _receive(self, file: ChatFile) -> RunFile:
        limits = self._profile.settings.attachments
        if len(self._received) >= limits.max_files:
            cause = f"one message may have only {limits.max_files} files"
            raise Refused(cause, "Send fewer, or raise `attachments.max_files`.")
        room = limits.max_size - sum(other.size for other in self._received)
        if (file.size or 0) > room:
            raise TooLarge
        run_files = RunFiles(self._profile, self._service_runtime.store, self._run.job_id, self._run.id)
        # The copy is in the home and not in /tmp, which may be held in memory.
        with tempfile.TemporaryFile(dir=self._profile.home.state) as copy:
            self._download(file, copy, room)
            size = copy.tell()
            if size == 0:
                raise Refused("it is empty")
            return self._service_runtime.retry_until_available(
                lambda: run_files.keep(copy, size, file.name, "received", file.type)
            )

    def _download(self, file: ChatFile, copy: BinaryIO, max_bytes: int) -> None:
        platform, _, _ = (self._run.job.chat or "").partition(":")
        credentials = self._profile.credentials
        self._catalog.adapter(platform, credentials)  # raises if the platform is no longer set up
        receiver = self._catalog.receiver(platform, credentials)
        mask = Mask(secret_values(credentials, presume=False))
        while True:
            try:
                with masked_errors(platform, mask):
                    receiver.download(file, Fetcher(copy, max_bytes, self._began + _MAX_SECONDS))
                return
            except TryLater as error:
                lasted = time.monotonic() - self._began
                pause = backoff(lasted, error.after)
                if lasted + pause > _RETRY_SECONDS:
                    raise Refused(
                        f"{platform} did not hand it over: {error.cause}", "Send it again."
                    ) from None
                if self._service_runtime.stop.wait(pause):
                    raise Stopped from None
