"""Installs, shows and removes the service of a home, with either init system."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Literal

import psutil

from console.autostart import systemd
from console.autostart.init_system import InitSystem
from console.autostart.launchd import Launchd
from console.autostart.service_command import RESTART_SECONDS, ServiceCommand, as_script
from console.up.up_lock import holding_up_lock
from gateway_bridge.public import Catalog
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home, write_private
from wakeline.model.runs import Record
from wakeline.store.connection import Connection
from wakeline.store.services import Services

# A first start may build the job image, which takes longer than anyone should wait here.
_START_SECONDS = 30
# When root runs docker compose, this user id owns the home in root's place.
_COMPOSE_FOR_ROOT = 65532


class ServiceReport(Record):
    name: str
    manager: str
    file: str
    # `waiting`: another `wakeline up` has the home. `failing`: it ends, and is started again.
    state: Literal["absent", "stopped", "waiting", "failing", "starting", "running"]
    pid: int | None = None
    enabled: bool = False
    variables: list[str] = []
    log_command: str
    warnings: list[str] = []


def init_system(home: Home) -> InitSystem:
    if sys.platform == "darwin":
        return Launchd(ServiceCommand(home))
    if systemd.is_running():
        return systemd.Systemd(ServiceCommand(home))
    fix = "Use docker compose, or have this machine's own init system run `wakeline up`."
    raise WakelineError("neither systemd nor launchd runs on this machine", fix)


def install(init: InitSystem) -> ServiceReport:
    """Writes the service and starts it. A running one is restarted, which is how an upgrade takes effect."""
    service, home = init.service, init.service.home
    profile = home.profile(DEFAULT_PROFILE)
    home.make_folders()
    owner = home.root.stat().st_uid
    if owner == _COMPOSE_FOR_ROOT:
        owner = 0
    if owner != os.geteuid():
        raise WakelineError(f"{home.root} belongs to another user", "Run this as that user, without sudo.")
    # Reading these raises if a file is broken. The service would refuse it too, but only in its log.
    _ = profile.settings, profile.env
    # Saved variables are kept. Otherwise a shell without WAKELINE_REDIS_URL would move the service to an empty Redis.
    variables = service.saved_variables() | service.variables()
    if url := variables.get("WAKELINE_REDIS_URL", "").strip():
        Connection(url).close()  # refuses a malformed URL before a working service is stopped for it
    init.prepare()
    write_private(service.variables_file, as_script(variables))
    init.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(init.file, init.definition())
    init.file.chmod(0o644)
    init.start()
    _wait_for_start(init)
    return show(init)


def _wait_for_start(init: InitSystem) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        process = init.state()
        if process.exited or _worker_is_ready(init.service, process.pid):
            return
        time.sleep(0.2)


def remove(init: InitSystem) -> bool:
    """Returns whether there was a service. The home stays as it is."""
    found = init.file.exists()
    if found:
        init.remove()
    init.service.variables_file.unlink(missing_ok=True)
    return found


def show(init: InitSystem) -> ServiceReport:
    report = ServiceReport(
        name=init.service.name,
        manager=init.name,
        file=str(init.file),
        state="absent",
        log_command=init.log_command,
    )
    if not init.file.exists():
        return report
    process = init.state()
    if process.pid:
        state = "running" if _worker_is_ready(init.service, process.pid) else "starting"
    elif process.exited:
        state = "waiting" if _another_up_runs(init.service.home) else "failing"
    else:
        state = "stopped"
    variables = sorted(init.service.saved_variables())
    warnings = [*_warnings(init, state)]
    return report.model_copy(
        update={
            "state": state,
            "pid": process.pid,
            "enabled": process.enabled,
            "variables": variables,
            "warnings": warnings,
        }
    )


def _worker_is_ready(service: ServiceCommand, pid: int | None) -> bool:
    """Whether the `up` with this pid has a ready worker. Every `up` has one, and it is the slowest to start."""
    url = service.saved_variables().get("WAKELINE_REDIS_URL", "").strip() or service.home.redis_url()
    if pid is None or url is None:
        return False
    with suppress(psutil.Error, WakelineError), closing(Connection(url)) as connection:
        children = {child.pid for child in psutil.Process(pid).children()}
        return any(
            heartbeat.kind == "worker" and heartbeat.pid in children and heartbeat.state != "starting"
            for heartbeat in Services(connection).alive()
        )
    return False


def _another_up_runs(home: Home) -> bool:
    try:
        with holding_up_lock(home):
            return False
    except WakelineError:
        return True


def _warnings(init: InitSystem, state: str) -> Iterator[str]:
    if state == "waiting":
        yield (
            "Another `wakeline up` runs in this home. Stop it with Ctrl-C, "
            f"and the service takes over within {RESTART_SECONDS} s."
        )
    if state == "starting":
        yield f"It does not work yet. `{init.log_command}` tells what it waits for."
    if state == "failing":
        yield f"It ends, and is started again every {RESTART_SECONDS} s. `{init.log_command}` has the cause."
    if warning := init.boot_warning():
        yield warning
    if init.file.read_text(encoding="utf-8") != init.definition():
        yield "Wakeline or `worker.grace` has changed since it was installed. Run `wakeline service install`."
    profile = init.service.home.profile(DEFAULT_PROFILE)
    if lacking := _shell_credentials() - {*profile.env, *init.service.saved_variables()}:
        yield f"The service does not get this shell's {', '.join(sorted(lacking))}. Use {profile.env_file}."


def _shell_credentials() -> set[str]:
    """The names of this shell's variables that hold the settings of a chat or the key of a model."""
    platforms = tuple(f"{name.upper()}_" for name in Catalog().names())
    names = os.environ.keys() - {"HERMES_HOME", "OPENCLAW_STATE_DIR"}
    return {name for name in names if name.startswith(platforms) or name.endswith("_API_KEY")}
