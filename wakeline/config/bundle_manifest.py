"""The manifest of a bundle. A bundle is the copy of a profile that a joined machine gets from the home.

The manifest lists the files. Their contents are stored apart, each under its hash, so only changed files are sent.
"""

import hashlib
from typing import Any

from wakeline.model.runs import Record

FOLDERS = ("scripts", "skills", "plugins")
SOUL = "SOUL.md"


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class BundledFile(Record):
    hash: str
    runnable: bool = False


class BundleManifest(Record):
    files: dict[str, BundledFile] = {}  # by their path in the profile
    settings: dict[str, Any] = {}
    withheld: tuple[str, ...] = ()  # the variables that stand for secrets in `settings`
    variables: tuple[str, ...] = ()  # the names in the home's .env
    runtime: str | None = None  # the home's `sandbox.runtime`. It is only compared, never applied.
    left_out: tuple[str, ...] = ()  # files that the owner would expect in the bundle, each with the reason

    @property
    def digest(self) -> str:
        return content_hash(self.model_dump_json().encode())
