"""The real Docker engine that container tests run on."""

import os
from functools import cache

import pytest

from wakeline.common.errors import WakelineError
from worker.sandbox.image import engine_version, has_image

TEST_IMAGE = "wakeline-test-base:1"  # made by tests/build-image; has bash and python3


@cache  # on a busy machine, each look at the engine is one more chance of a timeout
def require_engine() -> None:
    """Skip the test without an engine, except in CI, where a skip would hide that nothing was tested."""
    try:
        engine_version()
    except WakelineError as error:
        if os.environ.get("CI", "").lower() == "true":
            pytest.fail(f"Container tests must run in CI: {error}", pytrace=False)
        pytest.skip(f"Container tests need a Docker engine: {error}")
    if not has_image(TEST_IMAGE):
        pytest.fail(f"The image {TEST_IMAGE} is missing. Run tests/build-image.", pytrace=False)
