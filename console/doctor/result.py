"""The result of one check, and how an error becomes one."""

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

    def detail_with_fix(self) -> str:
        if not self.fix:
            return self.detail
        return f"{self.detail.rstrip('.')}. {self.fix}"


def guarded(name: str, check: Callable[[], Iterator[CheckResult]]) -> list[CheckResult]:
    """Runs a check. If it raises, its results so far are kept, and the error becomes one more."""
    results: list[CheckResult] = []
    try:
        results.extend(check())
    except WakelineError as error:
        results.append(failed(name, error))
    return results


def failed(name: str, error: WakelineError) -> CheckResult:
    return CheckResult(name, "failed", str(error).removesuffix(error.fix).strip(), error.fix)
