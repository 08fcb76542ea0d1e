"""Moves a run's `stdout`, `stderr` and `output` from Redis into a file, and reads them back.

This file is not the run's log. It holds just these three values, stays as long as the run, and goes into backups.
"""

import gzip
import io
import json
import zlib

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Profile
from wakeline.model.files import MIN_FILED_BYTES
from wakeline.model.runs import Run
from wakeline.runtime.run_files import FileGone, RunFiles
from wakeline.store import Store

# Enough for the last line, which the dashboard quotes. Each run's excerpts count against Redis's memory.
_EXCERPT_BYTES = 280
OUTPUT_GONE = (
    "Only an excerpt of its output is left, because the file in `cron/files/` is missing or damaged."
)


def _excerpt(text: str) -> str:
    data = text.encode()
    if len(data) <= _EXCERPT_BYTES:
        return text
    return "[... an excerpt ...]\n" + data[-_EXCERPT_BYTES:].decode(errors="ignore")


def move_output(profile: Profile, store: Store, run_id: str) -> None:
    """Raises NotKept if the file cannot be written. The output then stays in Redis."""
    run = store.runs.get(profile.name, run_id)
    if run is None:
        store.large_outputs.leave(profile.name, run_id, None)
        return
    texts = {"stdout": run.stdout, "stderr": run.stderr}
    if run.output != run.stdout:
        texts["output"] = run.output
    if run.output_file or sum(len(text.encode()) for text in texts.values()) < MIN_FILED_BYTES:
        store.large_outputs.leave(profile.name, run_id, run.status)
        return
    # A stored `output` may equal `stdout`. It is then replaced too, and the file need not hold it twice.
    excerpts = {name: _excerpt(getattr(run, name)) for name in ("stdout", "stderr", "output")}
    data = gzip.compress(json.dumps(texts, ensure_ascii=False).encode(), compresslevel=3, mtime=0)
    file = RunFiles(profile, store, run.job_id, run.id).keep(io.BytesIO(data), len(data), "json.gz", "output")
    store.large_outputs.replace(run, file, excerpts)


def with_output(profile: Profile, store: Store, run: Run) -> Run:
    """The run with its output in place of the excerpts. Raises StoreUnavailable while the home cannot be reached."""
    if run.output_file is None:
        return run
    try:
        data = b"".join(RunFiles(profile, store, run.job_id, run.id).read(run.output_file))
        texts = json.loads(gzip.decompress(data))
    except (FileGone, OSError, EOFError, zlib.error, ValueError):
        return run.model_copy(update={"notes": (*run.notes, OUTPUT_GONE), "output_file": None})
    return run.model_copy(update={"output": texts["stdout"], **texts, "output_file": None})


def with_output_if_reachable(profile: Profile, store: Store, run: Run) -> Run:
    """For a caller on another machine that would rather go on with the excerpts than wait for the home's beat."""
    try:
        return with_output(profile, store, run)
    except StoreUnavailable:
        return run
