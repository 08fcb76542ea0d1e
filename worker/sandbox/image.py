"""Finds, pulls and builds Docker images. It also gives the console the engine's version."""

import hashlib
import io
import os
import re
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox.background import in_background
from worker.sandbox.engine import Engine, EngineRefused
from worker.sandbox.engine_info import EngineInfo

_FIRST_ANSWER_SECONDS = 20  # a firewall that drops packets keeps the engine trying for minutes
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_BUILD_FIX = (
    "Set `sandbox.image` to an image that you have, or WAKELINE_BASE_IMAGE to a Debian or Ubuntu one."
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Image:
    id: str
    has_volumes: bool  # volumes are writable and cannot be reset, so its containers are not reused


def engine_info() -> EngineInfo:
    """Raises WakelineError, within a few seconds, if no engine answers."""
    with closing(Engine()) as engine:
        return engine.info()


def engine_version() -> str:
    return engine_info().version


def has_image(name: str | None) -> bool:
    """Whether the engine has the image. None means the job image. Raises WakelineError if no engine answers."""
    with closing(Engine()) as engine:
        return find(engine, name or job_image_tag()) is not None


def build_job_image() -> str:
    """Builds the job image unless it is there, and returns its tag. Raises WakelineError with the reason."""
    with closing(Engine()) as engine:
        obtain(engine, None)
    return job_image_tag()


def job_image_or_base(*, pull: bool) -> str | None:
    """The name of the job image if it is built, and else of its base, in which a container can be tried meanwhile.

    If the base is missing too, it is pulled, or without `pull` the answer is None.
    """
    with closing(Engine()) as engine:
        for name in (job_image_tag(), _base_image()):
            if find(engine, name):
                return name
        if pull:
            return _obtain_base(engine)
    return None


def job_image_tag() -> str:
    """The tag of the default image for jobs. It changes with the Dockerfile and the base image."""
    return f"wakeline-job:{hashlib.sha256(_dockerfile() + _base_image().encode()).hexdigest()[:12]}"


def find(engine: Engine, name: str) -> Image | None:
    try:
        with engine.api() as api:
            found = api.inspect_image(name)  # type: ignore[no-untyped-call]
    except EngineRefused as error:
        if error.status == 404:
            return None
        raise WakelineError(
            f"The image {name} cannot be used: {error.cause}", "Check the job's `image`, or `sandbox.image`."
        ) from None
    return Image(found["Id"], bool((found.get("Config") or {}).get("Volumes")))


def obtain(engine: Engine, name: str | None) -> Image:
    """Returns the image, and pulls it if it is missing. None means the job image, which is built instead."""
    tag = name or job_image_tag()
    if image := find(engine, tag):
        return image
    if not name:
        _build(engine, tag)
    elif reason := _pull(engine, name):
        raise WakelineError(
            f"The image {name} is not on this machine and could not be pulled: {reason}",
            "Check its name in the job's `image` or `sandbox.image`, or build or pull it yourself.",
        )
    if image := find(engine, tag):
        return image
    raise WakelineError(f"The image {tag} is missing just after it was fetched", "Check what removes images.")


def _dockerfile() -> bytes:
    return files("worker.sandbox").joinpath("Dockerfile").read_bytes()


def _base_image() -> str:
    _, _, after_argument = _dockerfile().decode().partition("ARG BASE_IMAGE=")
    default = after_argument.split()[0]
    return os.environ.get("WAKELINE_BASE_IMAGE") or default


def _pull(engine: Engine, name: str) -> str | None:
    """Pulls the image. Returns why that failed, or None if it succeeded."""
    answered = Event()

    def pull() -> str | None:
        try:
            with engine.api() as api:
                for step in api.pull(name, stream=True, decode=True):
                    answered.set()
                    if "error" in step:
                        return str(step["error"])
        except EngineRefused as error:
            return error.cause
        finally:
            answered.set()
        return None

    pulling = in_background(pull)
    if not answered.wait(_FIRST_ANSWER_SECONDS):
        return f"its registry did not answer within {_FIRST_ANSWER_SECONDS} s"
    return pulling.result()


def _obtain_base(engine: Engine) -> str:
    base = _base_image()
    if not find(engine, base):
        reason = _pull(engine, base)
        if reason:
            raise WakelineError(
                f"The job image cannot be built, as {base} could not be pulled: {reason}", _BUILD_FIX
            )
    return base


def _build(engine: Engine, tag: str) -> None:
    base = _obtain_base(engine)
    proxies = {name: os.environ[name] for name in _PROXY_VARIABLES if name in os.environ}
    last_lines: deque[str] = deque(maxlen=3)
    try:
        with engine.api() as api:
            for step in api.build(
                fileobj=io.BytesIO(_dockerfile()),
                tag=tag,
                buildargs={**proxies, "BASE_IMAGE": base},
                network_mode="host",  # a bridge network cannot reach a VPN's names, or a proxy on loopback
                rm=True,
                forcerm=True,
                decode=True,
            ):
                lines = _COLOUR.sub("", step.get("stream", "")).splitlines()
                last_lines.extend(line for line in lines if line.strip() and not _is_bookkeeping(line))
                if "error" in step:
                    raise EngineRefused("\n".join([*last_lines, step["error"]]), None)
    except EngineRefused as error:
        raise WakelineError(
            f"The job image could not be built on {base}: {error.cause}", _BUILD_FIX
        ) from None


def _is_bookkeeping(line: str) -> bool:
    return line.startswith(("Step ", " --->", "Removing intermediate", "STEP ", "--> "))
