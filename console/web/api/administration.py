"""The API's routes for looking after an installation: /status, /spend, /doctor, /plugins, /workers and /backup."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, BinaryIO

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from console.web.api import schemas
from console.web.api.routing import RequestContext, api_router, same_as
from console.web.scope import site_of
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Profile
from wakeline.model.heartbeats import Service
from wakeline.operations import workers
from wakeline.operations.spend import SpendReport, read_spend
from wakeline.operations.status import Status, read_status
from wakeline.plugins.listing import PluginListing

router = api_router("upkeep")
_CHECK_TIMEOUT_SECONDS = 300
_BACKUP_TIMEOUT_SECONDS = 3600


def _run_command(profile: Profile, seconds: float, *words: str) -> Any:
    """Runs a `wakeline` command in a subprocess, and returns the JSON that it prints.

    This server runs inside `wakeline up`, which must not load a plugin's code or hold a copy of the store in memory.
    """
    command = [sys.executable, "-P", "-m", "console", "--profile", profile.name, *words, "--json"]
    env = {**os.environ, "WAKELINE_HOME": str(profile.home.root)}
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
        return json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        cause = f"it took over {seconds:g} s"
    except ValueError:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line.removeprefix("Error: ") or f"it ended with code {done.returncode}"
    raise WakelineError(cause, f"Try `wakeline {words[0]}` on the server's machine.")


@router.get("/status", response_model=Status, openapi_extra=same_as("status"))
def status(context: RequestContext) -> Response:
    """Services, queues and backlog. `ok` is true only when a beat, a worker and a bridge are working."""
    return JSONResponse(read_status(context).model_dump(mode="json"))


@router.get("/spend", response_model=SpendReport, openapi_extra=same_as("spend"))
def spend(
    context: RequestContext,
    month: Annotated[str | None, Query(description="Such as 2027-03, march or last.")] = None,
) -> Response:
    """A month's tokens and cost, by job and by model. A `cost` is null if no price is known."""
    return JSONResponse(read_spend(context, month).model_dump(mode="json"))


@router.get("/doctor", response_model=schemas.DoctorReport, openapi_extra=same_as("doctor"))
def doctor(context: RequestContext) -> Response:
    """Checks all that jobs depend on. It signs in to the chats, asks the models and starts the MCP servers."""
    return JSONResponse(_run_command(context.profile, _CHECK_TIMEOUT_SECONDS, "doctor"))


@router.post("/doctor/ask", response_model=schemas.DoctorReport, openapi_extra=same_as("doctor"))
def doctor_ask(context: RequestContext) -> Response:
    """The same checks, and each model gets one small real request with a tool, which costs tokens."""
    return JSONResponse(_run_command(context.profile, _CHECK_TIMEOUT_SECONDS, "doctor", "--ask"))


@router.get("/plugins", response_model=list[PluginListing], openapi_extra=same_as("plugins list"))
def list_plugins(context: RequestContext) -> Response:
    """The enabled plugins are loaded, to see whether they work."""
    return JSONResponse(_run_command(context.profile, _CHECK_TIMEOUT_SECONDS, "plugins", "list"))


def _services_response(found: list[Service]) -> Response:
    return JSONResponse([service.model_dump(mode="json") for service in found])


@router.get("/workers", response_model=list[Service])
def list_workers(context: RequestContext) -> Response:
    return _services_response(workers.list_workers(context))


@router.post("/workers/{worker}/drain", response_model=list[Service], openapi_extra=same_as("worker drain"))
def drain_worker(context: RequestContext, worker: str) -> Response:
    """The worker finishes its runs and takes no new ones. A machine's name stands for all its workers."""
    return _services_response(workers.set_drained(context, worker, True))


@router.post("/workers/{worker}/resume", response_model=list[Service], openapi_extra=same_as("worker resume"))
def resume_worker(context: RequestContext, worker: str) -> Response:
    return _services_response(workers.set_drained(context, worker, False))


def _read_in_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


@router.post(
    "/backup",
    response_class=Response,
    responses={200: {"content": {"application/gzip": {}}}},
    openapi_extra=same_as("backup"),
)
def backup(
    request: Request,
    workspace: Annotated[bool, Query(description="Include each profile's workspace/.")] = True,
) -> Response:
    """All state of all profiles, secrets included, as a file that `wakeline restore` reads."""
    site = site_of(request)
    stamp = f"{site.store().now():%Y-%m-%d_%H-%M-%S}"
    # The file is opened and then deleted before it is sent, so a broken download leaves no secrets on the disk.
    with TemporaryDirectory(prefix="download-", dir=site.home.state) as folder:
        path = Path(folder) / "backup.tar.gz"
        flag = "--workspace" if workspace else "--no-workspace"
        made = _run_command(
            site.home.profile(DEFAULT_PROFILE), _BACKUP_TIMEOUT_SECONDS, "backup", str(path), flag
        )
        file = path.open("rb")
    headers = {
        "Content-Length": str(made["bytes"]),
        "Content-Disposition": f'attachment; filename="wakeline-{stamp}.tar.gz"',
    }
    return StreamingResponse(_read_in_chunks(file), headers=headers, media_type="application/gzip")
