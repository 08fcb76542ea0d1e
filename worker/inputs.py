"""Gives a run the output and the files of the runs that it comes after, in the folder `$WAKELINE_INPUTS`.

That folder lies inside the one for attachments, which is the only one that a warm container gets anew for each run.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from wakeline.model.files import safe_name
from wakeline.model.runs import Run
from wakeline.operations.chains import input_runs
from wakeline.operations.context import Context
from wakeline.runtime.run_files import RunFiles
from worker.attachments.collector import COPY_PREFIX
from worker.run_environment import RunEnvironment

# With this start, the folder is not taken for an attachment.
_FOLDER = f"{COPY_PREFIX}inputs"


def place_inputs(
    run: Run,
    context: Context,
    environment: RunEnvironment,
    retry_until_available: Callable[[Callable[[], Any]], Any],
) -> None:
    """Writes `JOB/output` and `JOB/files/` for each earlier run. JOB is the job's id, and its name leads there too."""
    root = environment.attachments.folder / _FOLDER
    root.parent.mkdir(parents=True, exist_ok=True)
    _make_folder(root)
    earlier_runs: list[Run] = retry_until_available(partial(input_runs, context, run))
    for earlier in earlier_runs:
        folder = _make_folder(root / earlier.job_id)
        (folder / "output").write_text(earlier.output, encoding="utf-8")
        (folder / "output").chmod(0o644)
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
    environment.env["WAKELINE_INPUTS"] = f"{environment.env['WAKELINE_ATTACHMENTS']}/{_FOLDER}"


def _make_folder(path: Path) -> Path:
    path.mkdir(exist_ok=True)
    path.chmod(0o755)  # a container's user need not be ours
    return path
