"""Small variations of the test image, each made for one test with nothing pulled."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from docker import APIClient

from tests.support.engine import TEST_IMAGE
from worker.sandbox.engine import Engine, EngineRefused

MISSING_IMAGE = "127.0.0.1:1/nope"  # its registry is a closed port, so a pull fails at once


def new_name() -> str:
    return f"wakeline-test-{secrets.token_hex(6)}"


def tag(image: str, name: str) -> None:
    with closing(Engine()) as engine, engine.api() as api:
        api.tag(image, name, force=True)


def remove(image: str) -> None:
    with closing(Engine()) as engine, suppress(EngineRefused), engine.api() as api:
        api.remove_image(image, force=True)


@contextmanager
def built(script: str = "true", *instructions: str) -> Iterator[str]:
    """One commit, not a build: on some storage drivers every step of a build takes seconds."""
    name = new_name()
    config = {"Image": TEST_IMAGE, "Cmd": ["bash", "-c", script], "HostConfig": {"NetworkMode": "none"}}
    with closing(Engine()) as engine, engine.api() as api:
        container = APIClient.create_container_from_config(api, config)  # Docker's own call, also on Podman
        try:
            api.start(container)
            assert api.wait(container)["StatusCode"] == 0
            image = api.commit(container, name, changes=list(instructions))
        finally:
            api.remove_container(container["Id"], force=True)
    try:
        yield name
    finally:
        remove(name)
        remove(image["Id"])
