"""Makes the sandbox ready when Wakeline starts.

At the first start, this tries one container, chooses whether jobs run in containers or on the host, and writes that
into config.yaml. It never chooses again: if the engine is gone later, container jobs fail, and do not move to the host.
"""

import logging
import time
from importlib.resources import files
from string import Template

import psutil

from wakeline.common.containment import contained
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Profile, locked, write_private
from wakeline.schedules import machine_zone
from worker.public import engine_info, engine_version, job_image_or_base, try_container

log = logging.getLogger(__name__)
_BOOT_SECONDS = 120


def _wait_for_engine() -> None:
    """Just after a boot, waits for Docker. Otherwise the runs that catch up on the downtime would fail.

    systemd cannot do this for us, because a user's service cannot be ordered after a system service.
    """
    logged = False
    while True:
        try:
            engine_version()
            return
        except WakelineError:
            if time.time() - psutil.boot_time() > _BOOT_SECONDS:
                raise
        if not logged:
            log.info("This machine has just booted. Waiting for its Docker engine.")
            logged = True
        time.sleep(1)


def prepare_sandbox(profile: Profile) -> None:
    profile.home.make_folders()
    # The lock makes workers that start together write config.yaml only once.
    with locked(profile.home.state / "first-start.lock"):
        try:
            _prepare(profile)
        except BadInput as error:
            log.error("Jobs will fail until this is mended: %s", error)


def _write_config(profile: Profile, runtime: str) -> None:
    name = "joined.yaml" if profile.home.joined else "config.yaml"
    template = Template(files("console.up").joinpath(name).read_text(encoding="utf-8"))
    write_private(profile.config_file, template.substitute(runtime=runtime, zone=machine_zone().key))


def _choose_runtime(profile: Profile) -> None:
    try:
        image = job_image_or_base(pull=True)  # the worker builds the job image, which takes minutes
        assert image is not None
        try_container(profile, image)
        missing_limits = engine_info().missing_limits()
    except WakelineError as error:
        _write_config(profile, "host")
        log.info(
            "Wrote %s with `runtime: host`. Jobs run on the host, with your rights, because containers cannot be "
            "used: %s Then set `runtime: container` in that file.",
            profile.config_file,
            error,
        )
        return
    _write_config(profile, "container")
    log.info("Wrote %s with `runtime: container`. Jobs run in containers.", profile.config_file)
    if missing_limits:
        log.warning("%s", missing_limits)


def _prepare(profile: Profile) -> None:
    if contained() and not profile.config_file.exists():
        _write_config(profile, "container")  # under docker compose, jobs cannot run on the host
    if not profile.config_file.exists():
        _choose_runtime(profile)
        return

    log.info("Jobs run with `runtime: %s`, as %s says.", profile.sandbox.runtime, profile.config_file)
    if profile.sandbox.runtime == "container":
        try:
            _wait_for_engine()
        except WakelineError as error:
            log.error("Container jobs will fail until this is mended: %s", error)
