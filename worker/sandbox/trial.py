"""Starts one real container as a job would, so that `doctor` and the first `up` know that containers work."""

import secrets
import tempfile
from contextlib import closing
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from worker.sandbox.command import Command, CommandOutcome, ContainerSettings
from worker.sandbox.container.direct import NO_SHELL
from worker.sandbox.container.image_resolver import ImageResolver
from worker.sandbox.container.lifecycle import NotStarted
from worker.sandbox.container.runtime import ContainerRuntime
from worker.sandbox.engine import Engine
from worker.sandbox.engine_info import EngineInfo

_SECONDS = 60


def try_container(profile: Profile, image: str) -> None:
    """Runs `true` in the image, with the profile's user and limits. Raises WakelineError with the reason."""
    profile.home.make_folders()
    settings = profile.sandbox
    enclosure = ContainerSettings(
        profile.name,
        image,
        memory=settings.memory,
        cpus=settings.cpus,
        processes=settings.processes,
        user=settings.user,
        fresh=True,
    )
    command = Command(("true",), profile.workspace.resolve(), {}, _SECONDS, enclosure)
    # Like a worker's, this folder is in the home, which the engine must be able to see.
    with (
        closing(Engine()) as engine,
        tempfile.TemporaryDirectory(prefix="trial-", dir=profile.home.state) as folder,
    ):
        info = engine.info()
        try:
            outcome = _run(engine, command, Path(folder))
        except NotStarted as error:
            cause = f"{info.name} answers, but could not start a container: {error.reason}"
            raise WakelineError(cause, _fix(info, error.reason)) from None
        except WakelineError as error:
            if NO_SHELL in error.cause:
                return  # the container was made, and its image has no `true` either
            raise
    if outcome.status != "succeeded":
        reason = outcome.cause or f"its status is {outcome.status}, and its exit code {outcome.exit_code}"
        cause = f"{info.name} started a container of {image}, but `true` failed in it: {reason}"
        raise WakelineError(cause, "Check that image, and the settings under `sandbox`.")


def _run(engine: Engine, command: Command, folder: Path) -> CommandOutcome:
    images = ImageResolver(engine, folder / "job-image.lock")
    with closing(ContainerRuntime(engine, images, f"trial-{secrets.token_hex(6)}", folder)) as runtime:
        return runtime.run(command, lambda *_: None, Event())


def _fix(info: EngineInfo, reason: str) -> str:
    reason = reason.lower()
    if "pasta" in reason or "slirp4netns" in reason:
        return "Install the package `passt`, or before Podman 5 `slirp4netns`, and check that /dev/net/tun opens."
    if "subuid" in reason or "newuidmap" in reason:
        return "Install the package `uidmap`, and give this user a range in /etc/subuid and /etc/subgid."
    if "memory" in reason:
        return "Check `sandbox.memory` in config.yaml."
    if "source path does not exist" in reason or "statfs" in reason:
        return "The engine must see the Wakeline home at the same path. Share that folder, or use a local engine."
    return f"Mend the engine until `{info.name.lower()} run --rm IMAGE true` works for this user. Its log may say more."
