"""Writes each run's Markdown record, writes it later after a full disk or a power cut, and removes old records."""

import logging
from collections import defaultdict
from functools import partial

from gateway_bridge.deciding.pruner import Pruner
from gateway_bridge.deciding.records import write_record
from gateway_bridge.deciding.redaction import mask_for_run
from gateway_bridge.deciding.unflushed_records import UnflushedRecords
from wakeline.common.disk import full_disk
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask
from wakeline.config.home import Home, Profile
from wakeline.model.runs import Run
from wakeline.runtime.output_files import with_output
from wakeline.store import Store

log = logging.getLogger(__name__)


class RecordWriter:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._pruners: dict[str, Pruner] = defaultdict(Pruner)
        self._full_profiles: set[str] = set()  # those whose full disk has refused a record
        self._unflushed = UnflushedRecords(home)
        # A power cut may have left these empty. They are read now, before this bridge adds its own.
        self._doubtful = self._unflushed.listed()

    def write(self, profile: Profile, run: Run, mask: Mask) -> Exception | None:
        """Returns an error and does not raise it, so that the run's message still goes out. It may be a disk alert."""
        try:
            if profile.root.is_dir():
                write_record(profile.records, run, mask)
                self._unflushed.add(profile.name, run.id)
        except OSError as error:
            # A full disk is logged once and not for each run, because the log may be on the same disk.
            if profile.name not in self._full_profiles:
                disk = full_disk(profile.root)
                log.error("The record of run %s cannot be written yet: %s", run.id, disk or error)
                if disk:
                    self._full_profiles.add(profile.name)
            return error
        except Exception as error:
            log.exception("The record of run %s cannot be written.", run.id)
            return error
        return None

    def end_batch(self) -> None:
        """Call it before the events of the written records are removed. The records then outlast a power cut."""
        self._unflushed.save()

    def flush(self) -> None:
        """Writes the records again that the last bridge did not flush, and flushes all new ones to the disk."""
        for name, run_id in self._doubtful:
            if not self._write_from_store(name, run_id):
                self._store.events.set_recorded(name, run_id, False)
        self._doubtful = []
        self._unflushed.flush()

    def write_missing(self) -> None:
        """Tries again to write each record that could not be written when its run finished."""
        for name, run_id in self._store.events.unrecorded():
            if self._write_from_store(name, run_id):
                self.end_batch()
                self._store.events.set_recorded(name, run_id, True)

    def _write_from_store(self, name: str, run_id: str) -> bool:
        """Returns false if the record is still to be written."""
        profile = self._home.profile(name)
        run = self._store.runs.get(name, run_id)
        if run is None:
            return True
        run = with_output(profile, self._store, run)
        return self.write(profile, run, mask_for_run(profile, self._store, run)) is None

    def write_after_full_disk(self) -> None:
        """Writes the missing records once a disk that was full has room again. It is cheap to call often."""
        folders = [self._home.profile(name).root for name in self._full_profiles.copy()]
        if folders and not full_disk(*folders):
            self._full_profiles.clear()
            self.write_missing()

    def remove_old(self) -> None:
        clock = self._store.retention.clock()
        for name in self._store.jobs.profiles():
            profile = self._home.profile(name)
            try:
                existing = partial(self._store.jobs.existing, name)
                self._pruners[name].prune(profile.records, profile.settings.retention, existing, clock)
            except (BadInput, OSError) as error:
                log.warning("Old records of profile %s were not removed: %s", name, error)
