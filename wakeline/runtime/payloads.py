"""Reads a run's payload: the data that started it, such as a watcher's items.

Items wait in Redis until their run starts. Its worker then writes them to a file, which is kept like any file of a run.
"""

from dataclasses import dataclass
from io import BytesIO

from wakeline.config.home import Profile
from wakeline.model.files import RunFile
from wakeline.model.runs import Run
from wakeline.runtime.run_files import FileGone, RunFiles
from wakeline.store import Store

ITEMS_NAME = "payload.json"


@dataclass(frozen=True)
class PayloadData:
    name: str
    data: bytes
    type: str = "application/json"

    def keep(self, run_files: RunFiles) -> RunFile:
        return run_files.keep(BytesIO(self.data), len(self.data), self.name, "payload", self.type)


def read_payload(run: Run, profile: Profile, store: Store) -> PayloadData:
    """The payload of a run that has one. Raises FileGone, or StoreUnavailable while the home cannot be reached."""
    file = run.payload
    if file is None:
        items = store.runs.items(run.profile, run.id)
        if items:
            return PayloadData(ITEMS_NAME, ("[\n" + ",\n".join(items) + "\n]\n").encode())
        # Another attempt of the run has written the file since `run` was read.
        file = (store.runs.get(run.profile, run.id) or run).payload
    if file is None:
        raise FileGone(f"the items of run {run.id} are no longer kept")
    with RunFiles(profile, store, run.job_id, run.id).open(file) as source:
        return PayloadData(file.name, source.read(), file.type)
