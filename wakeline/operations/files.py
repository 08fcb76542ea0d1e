"""Finding and opening a run's files, and the signed links that lead to them."""

import hmac
import shlex
from typing import BinaryIO
from urllib.parse import quote

from wakeline.common.errors import NotFound, quoted, suggestion
from wakeline.config.home import command_for
from wakeline.model.files import RunFile
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.runtime.run_files import RunFiles


def find_file(run: Run, name: str) -> RunFile:
    for file in run.all_files:
        if file.name == name:
            return file
    names = [file.name for file in run.all_files]
    fix = suggestion(name, names) or f"It has {', '.join(map(quoted, names)) or 'none'}."
    raise NotFound(f"run {run.id} has no file {quoted(name)}", fix)


def open_file(context: Context, run: Run, file: RunFile) -> BinaryIO:
    return RunFiles(context.profile, context.store, run.job_id, run.id).open(file)


def download_command(profile: str, run_id: str, name: str) -> str:
    words = [run_id, name]
    if name.startswith("-"):
        words.insert(1, "--")
    return f"{command_for(profile)} runs download {shlex.join(words)}"


def file_link(context: Context, run_id: str, name: str) -> str | None:
    """A link that opens this one file without a login, until it expires. None without `dashboard.url`."""
    profile = context.profile
    if not profile.dashboard_url:
        return None
    expires = round(context.store.now().timestamp() + profile.usable_settings.attachments.link_life)
    signature = _signature(context, run_id, name, expires)
    return (
        f"{profile.dashboard_url}/files/{profile.name}/{run_id}/{expires}-{signature}/{quote(name, safe='')}"
    )


def check_link(context: Context, run_id: str, ticket: str, name: str) -> None:
    """Raises unless `ticket`, the part of a link before the name, is for this file and has not expired."""
    expires, _, signature = ticket.partition("-")
    expected = _signature(context, run_id, name, expires)
    if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
        raise NotFound("this link leads to no file", "Check that you have copied all of it.")
    if int(expires) <= context.store.now().timestamp():
        raise NotFound("this link has expired", "The run's page on the dashboard may still have the file.")


def _signature(context: Context, run_id: str, name: str, expires: int | str) -> str:
    signed = "/".join([context.profile.name, run_id, str(expires), name]).encode(errors="replace")
    return hmac.new(context.store.link_key().encode(), signed, "sha256").hexdigest()[:32]
