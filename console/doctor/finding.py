from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from wakeline.common.errors import WakelineError


@dataclass(frozen=True)
class CheckResult:
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def guarded(name: str, check: Callable[[], Iterator[CheckResult]]) -> list[CheckResult]:
    findings: list[CheckResult] = []
    try:
        findings.extend(check())
    except WakelineError as error:
        findings.append(failed(name, error))
    return findings


def failed(name: str, error: WakelineError) -> CheckResult:
    return CheckResult(name, "failed", str(error).removesuffix(error.fix).strip(), error.fix)
