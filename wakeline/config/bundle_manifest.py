"""What a bundle holds. The files' contents are stored apart, each under its hash, so only changes travel."""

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
    runtime: str | None = None  # the home's, only to compare with
    left_out: tuple[str, ...] = ()  # files that the owner would expect to travel, with the reason

    @property
    def digest(self) -> str:
        return content_hash(self.model_dump_json().encode())
