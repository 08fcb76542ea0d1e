"""Gives a run the output and the files of the runs that it comes after, in the folder `$WAKELINE_INPUTS`.

That folder lies inside the one for attachments, which is the only one that a warm container gets anew for each run.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from wakeline.model.files import RunLog, safe_name
from wakeline.model.runs import CUT_NOTICE, Run
from wakeline.operations.chains import input_runs
from wakeline.operations.context import Context
from wakeline.operations.log_reader import LogReader
from wakeline.runtime.file_folder import NotKept, check_room
from wakeline.runtime.output_files import OUTPUT_GONE
from wakeline.runtime.run_files import RunFiles
from worker.attachments.collector import COPY_PREFIX
from worker.output import KEPT_BYTES, Output
from worker.run_environment import RunEnvironment

# With this start, the folder is not taken for an attachment.
_FOLDER = f"{COPY_PREFIX}inputs"


def place_inputs(
    run: Run,
    context: Context,
    environment: RunEnvironment,
    output: Output,
    retry_until_available: Callable[[Callable[[], Any]], Any],
) -> None:
    """Writes `JOB/output` and `JOB/files/` for each earlier run. JOB is the job's id, and its name leads there too."""
    root = environment.attachments.folder / _FOLDER
    root.parent.mkdir(parents=True, exist_ok=True)
    _make_folder(root)
    earlier_runs: list[Run] = retry_until_available(partial(input_runs, context, run))
    for earlier in earlier_runs:
        folder = _make_folder(root / earlier.job_id)
        lack = retry_until_available(partial(_write_output, context, earlier, folder))
        if lack:
            # Most later jobs never read the output, so they still run. If one fails, its alert quotes this.
            notice = f"[... $WAKELINE_INPUTS/{earlier.job_id} has only `output.partial`. {lack} ...]\n"
            output.write("stderr", notice.encode())
        files = _make_folder(folder / "files")
        run_files = RunFiles(context.profile, context.store, earlier.job_id, earlier.id)
        for file in earlier.attached:
            path = files / safe_name(file.name)
            with retry_until_available(partial(run_files.open, file)) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            path.chmod(0o644)
    for earlier in earlier_runs:
        by_name = root / safe_name(earlier.job_name)
        if not by_name.exists():
            by_name.symlink_to(earlier.job_id)
    environment.show("WAKELINE_INPUTS", _FOLDER)


def _write_output(context: Context, earlier: Run, folder: Path) -> str | None:
    """Writes the file `output`. If the whole output cannot be had, writes `output.partial`, and returns the cause."""
    path = folder / "output"
    is_cut = len(earlier.output.encode()) > KEPT_BYTES and CUT_NOTICE.search(earlier.output)
    lack = None
    if OUTPUT_GONE in earlier.notes:
        lack = OUTPUT_GONE
    elif is_cut:
        lack = "That run has no log."
    # An agent's reply is not its stdout, and so is not in the log.
    is_stdout = earlier.output == earlier.stdout or (
        is_cut and earlier.job.media_lines and not earlier.job.asks_model
    )
    if earlier.log and is_stdout:
        fault = _copy_stdout(context, earlier, earlier.log, path)
        if not fault:
            return None
        path.unlink()
        if lack:
            lack = fault
    if lack:
        path = folder / "output.partial"
    path.write_text(earlier.output, encoding="utf-8")
    path.chmod(0o644)
    return lack


def _copy_stdout(context: Context, earlier: Run, log: RunLog, path: Path) -> str | None:
    """Copies a run's stdout from its log. Returns why the copy is not whole, if it is not."""
    reader = LogReader(context, earlier)
    with path.open("wb") as copy:
        path.chmod(0o644)
        if log.note:
            return log.note
        for piece in reader.read_bytes(log):
            if piece.stream == "stdout":
                try:
                    check_room(path.parent, len(piece.data))
                except NotKept as error:
                    return f"There is no room for all of it: {error.cause}."
                copy.write(piece.data)
    if reader.fault:
        return f"That run's log cannot be read: {reader.fault}."
    return None


def _make_folder(path: Path) -> Path:
    path.mkdir(exist_ok=True)
    path.chmod(0o755)  # a container's user need not be ours
    return path
