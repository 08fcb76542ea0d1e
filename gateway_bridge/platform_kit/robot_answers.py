"""Reads the answers of Feishu, WeCom and DingTalk, which give the outcome as a code in the body."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platform_kit.http import HttpAnswer
from wakeline.common.masking import Mask


class Declined(Refused):
    """Refused with one of the platform's own codes."""

    code = 0


@dataclass(frozen=True)
class Codes:
    """A platform's error codes, and the fields of the body that hold one. The code counts whatever the HTTP status."""

    code_field: str
    words_field: str
    temporary: Mapping[int, float | None]  # with the seconds to wait, where they are known
    fixes: Mapping[int, str]  # `{stem}` is the start of the variables' names

    def read(self, answer: HttpAnswer, stem: str, secrets: Iterable[str]) -> dict[str, Any]:
        """Returns the body of a successful answer. Raises Refused or TryLater, with `secrets` masked."""
        body = answer.json()
        given = str(body.get(self.code_field))  # some servers give the number as a string
        if not re.fullmatch(r"-?[0-9]{1,18}", given):
            try:
                answer.check()
            except Refused as error:
                fix = f"Check the server's address in {stem.partition('_')[0]}_API_URL or the webhook URL."
                raise Refused(error.cause, error.fix or fix) from None
            raise TryLater(f"HTTP {answer.status} with no `{self.code_field}` in the answer", unsure=True)
        code = int(given)
        if code == 0:
            answer.check()
            return body
        words = Mask(filter(None, secrets)).text(str(body.get(self.words_field, "")))
        cause = f"error {code}: {words}".rstrip(": ")
        if code in self.temporary or answer.status == 429 or answer.status >= 500:
            after = answer.retry_after or self.temporary.get(code)
            raise TryLater(cause, after=after, unsure=answer.status == 504)
        fix = self.fixes.get(code, "Look the code up in the platform's list of errors.")
        declined = Declined(cause, fix.format(stem=stem))
        declined.code = code
        raise declined


@contextmanager
def before_sending() -> Iterator[None]:
    """Wraps a login or an upload, and clears `unsure`: if that fails, the message has surely not arrived."""
    try:
        yield
    except TryLater as error:
        raise TryLater(error.cause, after=error.after, unreached=error.unreached) from None
