"""/status, /doctor, /plugins, /workers and /backup."""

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

from console.web.api import shapes
from console.web.api.routing import api_router, like
from console.web.scope import Scope, site_of
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Profile
from wakeline.model.heartbeats import Service
from wakeline.operations import workers
from wakeline.operations.status import Status, read_status
from wakeline.plugins.listing import PluginListing

router = api_router("upkeep")
_LOOK_SECONDS, _BACKUP_SECONDS = 300, 3600


def _asked_apart(profile: Profile, seconds: float, *words: str) -> Any:
    """What a command prints. This server lives in `up`, which must hold no plugin's code and no copy of the store."""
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
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last.removeprefix("Error: ") or f"it ended with code {done.returncode}"
    raise WakelineError(cause, f"Try `wakeline {words[0]}` on the server's machine.")


@router.get("/status", response_model=Status, openapi_extra=like("status"))
def status(context: Scope) -> Response:
    """Services, queues and backlog. `ok` is true only when a beat, a worker and a bridge are working."""
    return JSONResponse(read_status(context).model_dump(mode="json"))


@router.get("/doctor", response_model=shapes.Examination, openapi_extra=like("doctor"))
def doctor(context: Scope) -> Response:
    """Checks all that jobs depend on. It signs in to the chats, asks the models and starts the MCP servers."""
    return JSONResponse(_asked_apart(context.profile, _LOOK_SECONDS, "doctor"))


@router.get("/plugins", response_model=list[PluginListing], openapi_extra=like("plugins list"))
def list_plugins(context: Scope) -> Response:
    """It loads the enabled ones."""
    return JSONResponse(_asked_apart(context.profile, _LOOK_SECONDS, "plugins", "list"))


def _services(found: list[Service]) -> Response:
    return JSONResponse([service.model_dump(mode="json") for service in found])


@router.get("/workers", response_model=list[Service])
def list_workers(context: Scope) -> Response:
    return _services(workers.list_workers(context))


@router.post("/workers/{worker}/drain", response_model=list[Service], openapi_extra=like("worker drain"))
def drain_worker(context: Scope, worker: str) -> Response:
    """It finishes its runs and takes no new ones. A machine's name stands for all its workers."""
    return _services(workers.set_drained(context, worker, True))


@router.post("/workers/{worker}/resume", response_model=list[Service], openapi_extra=like("worker resume"))
def resume_worker(context: Scope, worker: str) -> Response:
    return _services(workers.set_drained(context, worker, False))


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


@router.post(
    "/backup",
    response_class=Response,
    responses={200: {"content": {"application/gzip": {}}}},
    openapi_extra=like("backup"),
)
def backup(
    request: Request,
    workspace: Annotated[bool, Query(description="Include each profile's workspace/.")] = True,
) -> Response:
    """All state of all profiles, secrets included, as a file that `wakeline restore` reads."""
    site = site_of(request)
    stamp = f"{site.store().now():%Y-%m-%d_%H-%M-%S}"
    # The file has lost its name before it is sent, so a download that breaks off leaves no secrets behind.
    with TemporaryDirectory(prefix="download-", dir=site.home.state) as folder:
        path = Path(folder) / "backup.tar.gz"
        flag = "--workspace" if workspace else "--no-workspace"
        made = _asked_apart(site.home.profile(DEFAULT_PROFILE), _BACKUP_SECONDS, "backup", str(path), flag)
        file = path.open("rb")
    headers = {
        "Content-Length": str(made["bytes"]),
        "Content-Disposition": f'attachment; filename="wakeline-{stamp}.tar.gz"',
    }
    return StreamingResponse(_pieces(file), headers=headers, media_type="application/gzip")
