from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from wakeline.common.errors import WakelineError


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def guarded(name: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except WakelineError as error:
        findings.append(failed(name, error))
    return findings


def failed(name: str, error: WakelineError) -> Finding:
    return Finding(name, "failed", str(error).removesuffix(error.fix).strip(), error.fix)
