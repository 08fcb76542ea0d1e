"""Opens a file by the path that a job has named, as that job sees it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from wakeline.access.folders import is_private_data, resolved
from wakeline.common.errors import WakelineError
from wakeline.model.files import RunFile
from wakeline.model.messages import digest
from worker.attachments.collector import COPY_PREFIX, open_regular_file
from worker.run_environment import RunEnvironment
from worker.sandbox.command import ATTACHMENTS_IN_CONTAINER

_COPY_SECONDS = 60
# Its arguments are a number of bytes, and then pairs of a source and a target. If a source is missing, so is its copy.
_COPY = """
limit=$1
while shift && [ $# -gt 1 ]; do
    source=$1
    shift
    case $source in '~/'*) source=$HOME/${source#??} ;; esac
    [ -f "$source" ] && [ -r "$source" ] && head -c "$limit" <"$source" >"$1" && chmod 644 "$1"
done
exit 0
"""


def _copy_name(path: str) -> str:
    return COPY_PREFIX + digest(path)


def copy_argv(environment: RunEnvironment, paths: Sequence[str]) -> tuple[str, ...]:
    """A command that copies files of a container into its folder for attachments, where the worker can read them."""
    # One byte more than the limit is enough to show that a file is too large.
    argv = ["/bin/sh", "-c", _COPY, "sh", str(environment.attachments.limits.max_size + 1)]
    for path in paths:
        argv += [path, str(ATTACHMENTS_IN_CONTAINER / _copy_name(path))]
    return tuple(argv)


def attach_path(environment: RunEnvironment, path: str) -> RunFile:
    """Attaches the file. Raises WakelineError with the reason if it cannot."""
    if "\0" in path:
        raise WakelineError("a path cannot hold a NUL")
    if environment.placement.runtime == "container":
        source = _open_in_container(environment, path)
    else:
        source = _open_on_host(environment, path)
    with source:
        return environment.attachments.add(path, source)


def _open_in_container(environment: RunEnvironment, path: str) -> BinaryIO:
    copy = environment.attachments.folder / _copy_name(path)
    if not os.path.lexists(copy):  # a command's own container may have made it already
        tenant = "agent" if environment.job.asks_model else environment.author
        argv = copy_argv(environment, [path])
        outcome = environment.run(argv, _COPY_SECONDS, lambda *_: None, tenant, {"PATH": os.defpath})
        if outcome.status != "succeeded":
            cause = (outcome.cause or outcome.status).rstrip(".")
            raise WakelineError(f"it cannot be copied: {cause}", "Write it into $WAKELINE_ATTACHMENTS.")
    if not os.path.lexists(copy):
        fix = "Write it into the job's folder or into $WAKELINE_ATTACHMENTS."
        raise WakelineError("there is no such readable file in the job's container", fix)
    try:
        return open_regular_file(copy)
    finally:
        copy.unlink()


def _open_on_host(environment: RunEnvironment, text: str) -> BinaryIO:
    """No container limits what a host job can name, and its output may come from the web. So the path is checked."""
    cwd, profile = environment.placement.cwd, environment.profile
    path = resolved(text, cwd, "")
    if path.parent == environment.attachments.folder.resolve():
        return open_regular_file(path)
    root = next((root for root in (cwd, Path("/tmp").resolve()) if path.is_relative_to(root)), None)
    if root is None:
        raise WakelineError(
            f"it is not in the job's folder, {cwd}, or in /tmp", "Copy it into $WAKELINE_ATTACHMENTS."
        )
    if is_private_data(path, profile) or path in (profile.env_file.resolve(), profile.config_file.resolve()):
        raise WakelineError("it is one of Wakeline's private files")
    if any(part.startswith(".") for part in path.relative_to(root).parts):
        raise WakelineError("it is hidden, or in a hidden folder", "Copy it into $WAKELINE_ATTACHMENTS.")
    return open_regular_file(path)
