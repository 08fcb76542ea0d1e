"""The beat's chore of making and pruning backups, as `backups.every` asks. The auditor reports one that fails."""

import logging
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

from wakeline.common.containment import check_shared
from wakeline.common.disk import flush
from wakeline.common.errors import BadInput, StoreUnavailable, WakelineError
from wakeline.config.backup_settings import BackupSettings
from wakeline.config.home import Home, locked
from wakeline.model.backups import BackupState
from wakeline.runtime.snapshots import lost_store
from wakeline.store import Store

log = logging.getLogger(__name__)

_RETRY = timedelta(minutes=15)
_TIME_IN_NAME = "%Y-%m-%d_%H-%M-%SZ"


class Backups:
    def __init__(self, home: Home, store: Store, stop: Event) -> None:
        self._home = home
        self._store = store
        self._stop = stop
        # Several homes may write to one folder, and each prunes only its own.
        self._prefix = f"auto-{home.id[:8]}-"
        self._last_failure: tuple[BackupSettings, datetime] | None = None

    def look(self) -> None:
        """Makes a backup if one is due, and notes the outcome for the auditor."""
        with locked(self._home.state / "backups.lock"):  # a home may have several beats
            try:
                self._look()
            except StoreUnavailable:
                raise
            except WakelineError as error:
                self._note_failure(str(error))
            except OSError as error:
                self._note_failure(f"{error.filename}: {error.strerror}. Check the disk and the rights.")

    def _look(self) -> None:
        settings = self._settings()
        if settings.every is None:
            if self._state():
                self._store.backups.set(None)
            return
        folder, every, now = self._folder(settings), timedelta(seconds=settings.every), self._store.now()
        last_at = max(self._made_until(folder, now), default=None)
        if last_at and now < last_at + every:
            self._note(BackupState(home_id=self._home.id, due_at=last_at + every, last_at=last_at))
            return
        if self._last_failure:
            failed_with, failed_at = self._last_failure
            if failed_with == settings and failed_at <= now < failed_at + min(every, _RETRY):
                return
        if lost_store(self._home, self._store):
            raise WakelineError(
                "Redis has lost this home's jobs", "`wakeline status` says how to bring them back."
            )

        state = self._state() or BackupState(home_id=self._home.id, due_at=now)
        # If the beat dies in every attempt, the time of the first one stays, and the auditor finds it overdue.
        self._note(state.model_copy(update={"started_at": state.started_at or now}))
        self._last_failure = settings, now
        path = folder / f"{self._prefix}{now.astimezone(UTC):{_TIME_IN_NAME}}.tar.gz"
        if not self._write(path, settings):
            return
        log.info("Wrote the backup %s.", path)
        self._last_failure = None
        for _, old in sorted(self._made_until(folder, now).items())[: -settings.keep]:
            old.unlink(missing_ok=True)
        self._note(BackupState(home_id=self._home.id, due_at=now + every, last_at=now))

    def _settings(self) -> BackupSettings:
        """The section of the first profile that asks for backups. A backup always holds all profiles."""
        for profile in self._home.profiles():
            try:
                settings = profile.settings
            except BadInput:
                if self._state():  # the broken file may be the one that asks for them
                    raise
                continue
            # A mistake in this section is otherwise passed over, but the defaults might remove backups.
            mistakes = [
                text for text in settings.cautions if text.startswith(f"{profile.config_file}: backup")
            ]
            if mistakes and (settings.backups.every or self._state()):
                raise BadInput(mistakes[0])
            if settings.backups.every:
                return settings.backups
        return BackupSettings()

    def _folder(self, settings: BackupSettings) -> Path:
        home = self._home
        if settings.folder is None:
            home.backups.mkdir(exist_ok=True)
            return home.backups
        folder = (home.root / os.path.expanduser(settings.folder)).resolve()
        if folder.is_relative_to(home.root) and not folder.is_relative_to(home.state):
            cause = f"{folder} is in the home, so each backup would hold all earlier ones"
            raise BadInput(cause, "Name a folder outside it.", field="backups.folder")
        check_shared(folder, "backups.folder")
        # It is not made here, because it may be missing only because a disk is not mounted.
        if not folder.is_dir():
            raise BadInput(
                f"{folder} is not a folder", "Create it, or mount its disk.", field="backups.folder"
            )
        return folder

    def _made_until(self, folder: Path, now: datetime) -> dict[datetime, Path]:
        """This home's backups by their time. There are later ones only if the clock was or is wrong, and those stay."""
        found = {}
        for path in folder.iterdir():
            with suppress(ValueError):
                made_at = datetime.strptime(path.name, f"{self._prefix}{_TIME_IN_NAME}.tar.gz").replace(
                    tzinfo=UTC
                )
                if made_at <= now:
                    found[made_at] = path
        return found

    def _write(self, path: Path, settings: BackupSettings) -> bool:
        """Writes the backup in a process of its own. Returns False if the beat was stopped meanwhile."""
        for leftover in path.parent.glob(f".{self._prefix}*"):  # of an attempt that was killed
            leftover.unlink(missing_ok=True)
        # The file gets its name only once it has been read back, so that a damaged one never counts.
        draft = path.with_name(f".{path.name}")
        command = [sys.executable, "-P", "-m", "beat.backup_process", str(draft), str(settings.workspace)]
        variables = {
            "WAKELINE_HOME": str(self._home.root),
            "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
        }
        with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE) as process:
            errors = self._wait_for(process)
        if process.returncode == 0:
            draft.replace(path)
            flush(path.parent)  # before an older backup is removed
            return True
        draft.unlink(missing_ok=True)
        if self._stop.is_set():
            return False
        _, _, last_line = errors.strip().rpartition("\n")
        raise WakelineError(last_line or f"its process ended with code {process.returncode}.")

    def _wait_for(self, process: subprocess.Popen[bytes]) -> str:
        """Returns the process's stderr when it has ended."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                _, errors = process.communicate(timeout=0.2)
                return errors.decode(errors="replace")
            if self._stop.is_set():
                process.terminate()

    def _state(self) -> BackupState | None:
        """What was noted last, unless another home that uses this Redis noted it."""
        state = self._store.backups.get()
        if state and state.home_id == self._home.id:
            return state
        return None

    def _note(self, state: BackupState) -> None:
        if state != self._state():
            self._store.backups.set(state)

    def _note_failure(self, error: str) -> None:
        state = self._state() or BackupState(home_id=self._home.id, due_at=self._store.now())
        if error != state.error:
            log.error("The backup has failed: %s", error)
        self._note(state.model_copy(update={"error": error, "started_at": None}))
