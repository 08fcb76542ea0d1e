"""Installing, showing and removing the service of a home."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Literal

import psutil

from console.autostart import systemd
from console.autostart.init_system import InitSystem
from console.autostart.launch import RESTART_SECONDS, ServiceCommand, as_script
from console.autostart.launchd import Launchd
from console.up.supervisor import only_one
from gateway_bridge.public import Catalog
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home, write_private
from wakeline.model.runs import Record
from wakeline.store.connection import Connection
from wakeline.store.services import Services

# A first start may build the job image, which takes longer than anyone should wait here.
_START_SECONDS = 30


# Who owns a home that root made with docker compose.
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
    """Also restarts it, which is how an upgrade takes effect."""
    launch, home = init.launch, init.launch.home
    profile = home.profile(DEFAULT_PROFILE)
    home.make_folders()
    owner = home.root.stat().st_uid
    if (0 if owner == _COMPOSE_FOR_ROOT else owner) != os.geteuid():
        raise WakelineError(f"{home.root} belongs to another user", "Run this as that user, without sudo.")
    _ = profile.settings, profile.env  # `up` would refuse a broken file, where nobody sees it
    # A shell that lacks WAKELINE_REDIS_URL must not move the service to an empty Redis.
    variables = launch.saved_variables() | launch.variables()
    if url := variables.get("WAKELINE_REDIS_URL", "").strip():
        Connection(url).close()  # refuses what is no URL, before a working service is stopped for it
    init.prepare()
    write_private(launch.variables_file, as_script(variables))
    init.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(init.file, init.definition())
    init.file.chmod(0o644)
    init.start()
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline and not ((state := init.state()).exited or _works(launch, state.pid)):
        time.sleep(0.2)
    return show(init)


def remove(init: InitSystem) -> bool:
    """Returns whether there was a service. The home stays as it is."""
    found = init.file.exists()
    if found:
        init.remove()
    init.launch.variables_file.unlink(missing_ok=True)
    return found


def show(init: InitSystem) -> ServiceReport:
    report = ServiceReport(
        name=init.launch.name,
        manager=init.name,
        file=str(init.file),
        state="absent",
        log_command=init.log_command,
    )
    if not init.file.exists():
        return report
    now = init.state()
    if now.pid:
        state = "running" if _works(init.launch, now.pid) else "starting"
    elif now.exited:
        state = "waiting" if _is_taken(init.launch.home) else "failing"
    else:
        state = "stopped"
    variables = sorted(init.launch.saved_variables())
    warnings = [*_warnings(init, state)]
    return report.model_copy(
        update={
            "state": state,
            "pid": now.pid,
            "enabled": now.enabled,
            "variables": variables,
            "warnings": warnings,
        }
    )


def _works(launch: ServiceCommand, pid: int | None) -> bool:
    """Whether the worker of this `up` is ready. It is the slowest to start, and every `up` has one."""
    url = launch.saved_variables().get("WAKELINE_REDIS_URL", "").strip() or launch.home.redis_url()
    if pid is None or url is None:
        return False
    with suppress(psutil.Error, WakelineError), closing(Connection(url)) as connection:
        children = {child.pid for child in psutil.Process(pid).children()}
        return any(
            service.kind == "worker" and service.pid in children and service.state != "starting"
            for service in Services(connection).alive()
        )
    return False


def _is_taken(home: Home) -> bool:
    try:
        with only_one(home):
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
    profile = init.launch.home.profile(DEFAULT_PROFILE)
    if lacking := _shell_credentials() - {*profile.env, *init.launch.saved_variables()}:
        yield f"The service does not get this shell's {', '.join(sorted(lacking))}. Use {profile.env_file}."


def _shell_credentials() -> set[str]:
    platforms = tuple(f"{name.upper()}_" for name in Catalog().names())
    return {name for name in os.environ if name.startswith(platforms) or name.endswith("_API_KEY")}
