"""Group robots, as Feishu, WeCom and DingTalk have them: one secret URL for each group.

A target holds a robot's name, never its URL. `wecom:default` reads WECOM_WEBHOOK_URL, and `wecom:ops`
reads WECOM_OPS_WEBHOOK_URL.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from gateway_bridge.platform import FoundChat, Refused, TryLater
from gateway_bridge.platform_kit.http import HttpAnswer
from gateway_bridge.text import JOINER, CommonMark, escape_markdown
from gateway_bridge.text.characters import is_boundary
from wakeline.common.errors import BadInput, NotSetUp, quoted, suggestion
from wakeline.common.masking import Mask

DEFAULT = "default"
JSON = {"Content-Type": "application/json; charset=utf-8"}
# Shorter than any key, so that a key given as a name is never stored or shown.
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,23}", re.ASCII)
_KEY = re.compile(r"[\w-]+", re.ASCII)
# What Hermes keeps for DingTalk and WeCom. An import only warns of it.
_CONVERSATION_ID = re.compile(r"(cid|w[rmo])[\w+/=-]{22,}")
# No wider than it must be, since the joiner is copied along with an address or a command.
_MENTION = re.compile(
    r"<(?=\s*(?:@|(?:at|person)\b))|@(?=_all|_user_\d|所有人)|(?<![\w/])@(?=all\b|\+?\d[\d-]{6})",
    re.ASCII | re.IGNORECASE,
)
_HEADLINE = 60


@dataclass(frozen=True)
class Robot:
    name: str
    stem: str  # its variables are STEM_URL and STEM_SECRET
    url: str = field(repr=False)  # without a query
    key: str = field(repr=False)
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Robots:
    """The robots of one platform that the credentials name."""

    platform: str
    credentials: Mapping[str, str] = field(repr=False)
    server: str  # for a variable that holds only the key
    path: str
    parameter: str | None  # of the query, which holds the key; without one, the key ends the path

    def names(self) -> list[str]:
        pattern = re.compile(rf"{self.platform.upper()}_(?:([A-Z0-9][A-Z0-9_]{{0,23}})_)?WEBHOOK_URL")
        found = {(match[1] or DEFAULT).lower() for match in map(pattern.fullmatch, self.credentials) if match}
        usable = (name for name in found if f"{self._stem(name)}_URL" in self.credentials)
        return sorted(usable, key=lambda name: (name != DEFAULT, name))

    def chats(self) -> list[FoundChat]:
        return [FoundChat(name, f"the group of the robot in {self._stem(name)}_URL") for name in self.names()]

    def check(self) -> None:
        """Only the form can be checked: a robot answers nothing but messages."""
        for name in self.names() or [DEFAULT]:
            self._read(name)

    def find(self, address: str) -> Robot:
        """Two names for one robot give the same, so that it gets a message once and is paced as one."""
        robot = self._read(self._name(address))
        twins = []
        for name in self.names():
            try:
                other = self._read(name)
            except BadInput:
                continue
            if other.key == robot.key:
                twins.append(other)
        return min(twins, key=lambda twin: not twin.secret)

    def _stem(self, name: str) -> str:
        return f"{self.platform}{'' if name == DEFAULT else f'_{name}'}_WEBHOOK".upper()

    def _name(self, address: str) -> str:
        platform, prefix, names = self.platform, self.platform.upper(), self.names()
        if not address:
            if len(names) > 1 and DEFAULT not in names:
                raise NotSetUp(
                    f"`{platform}` names no robot",
                    f"Write {platform}:NAME, or set {prefix}_HOME_CHANNEL. The names are {', '.join(names)}.",
                )
            return names[0] if names else DEFAULT
        if _NAME.fullmatch(address):
            return address.lower().replace("-", "_")
        raise (NotSetUp if _CONVERSATION_ID.fullmatch(address) else BadInput)(
            f"a {platform} target takes a robot's name, and no URL, key, conversation id or thread",
            f"Put the robot's URL in {prefix}_WEBHOOK_URL and write {platform}:{DEFAULT}, "
            f"or in {prefix}_OPS_WEBHOOK_URL for {platform}:ops. {prefix}_HOME_CHANNEL takes a name too.",
        )

    def _read(self, name: str) -> Robot:
        stem = self._stem(name)
        value = self.credentials.get(f"{stem}_URL")
        if value is None:
            raise NotSetUp(
                f"{self.platform} has no robot {quoted(name)}",
                f"Set {stem}_URL to its webhook URL. {suggestion(name, self.names())}".strip(),
            )
        server, key = (self.server, value) if _KEY.fullmatch(value) else self._split(value)
        if not _KEY.fullmatch(key):
            shape = f"{self.server}{self.path}{f'?{self.parameter}=' if self.parameter else '/'}…"
            raise BadInput(f"{stem}_URL is not a robot's webhook URL", f"Copy all of it: {shape}")
        server = self.credentials.get(f"{self.platform.upper()}_API_URL", server).rstrip("/")
        return Robot(name, stem, server + self.path, key, self.credentials.get(f"{stem}_SECRET", ""))

    def _split(self, value: str) -> tuple[str, str]:
        """The server and the key, which is empty if this is no such URL."""
        try:
            url = urlsplit(value)
        except ValueError:
            return "", ""
        before, found, after = url.path.rpartition(self.path)
        if url.scheme not in ("http", "https") or not url.hostname or not found:
            return "", ""
        key = parse_qs(url.query).get(self.parameter, [""])[0] if self.parameter else after.strip("/")
        return f"{url.scheme}://{url.netloc}{before}", key


class Declined(Refused):
    """Refused with one of the platform's own codes."""

    code = 0


@dataclass(frozen=True)
class Codes:
    """How a platform tells the outcome. It is in the body, whatever the HTTP status."""

    code_field: str
    words_field: str
    temporary: Mapping[int, float | None]  # with the seconds to wait, where they are known
    fixes: Mapping[int, str]  # `{stem}` is the start of the variables' names

    def read(self, answer: HttpAnswer, stem: str, secrets: Iterable[str]) -> dict[str, Any]:
        """The body of a success. Raises Refused or TryLater."""
        body = answer.json()
        given = str(body.get(self.code_field))  # some servers give the number as a string
        if not re.fullmatch(r"-?[0-9]{1,18}", given):
            try:
                answer.check()
            except Refused as error:
                fix = f"Check the server's address in {stem.partition('_')[0]}_API_URL or the webhook URL."
                raise Refused(error.cause, error.fix or fix) from None
            raise TryLater(f"HTTP {answer.status} with no `{self.code_field}` in the answer", unsure=True)
        if (code := int(given)) == 0:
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
    """Around a login or an upload, whose lost answer cannot have put a message into the chat."""
    try:
        yield
    except TryLater as error:
        raise TryLater(error.cause, after=error.after) from None


def encoded(payload: object) -> bytes:
    """As it is sent and measured. Escaped, a Chinese character would take six bytes instead of three."""
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


def defused(text: str) -> str:
    """It looks the same, and mentions nobody."""
    return _MENTION.sub(rf"\g<0>{JOINER}", text)


def headline(plain: str) -> str:
    """The start of a text, for a notification."""
    line = plain.strip().partition("\n")[0]
    end = next((end for end in range(_HEADLINE, 0, -1) if is_boundary(line, end)), _HEADLINE)
    return line[:end] + "…" * (len(line) > end)


def _padded(inner: str) -> str:
    """CommonMark sees no style that has punctuation inside its mark and a letter outside, as in `**要点：**内容`."""
    return JOINER * (not inner[:1].isalnum()) + inner + JOINER * (not inner[-1:].isalnum())


class RobotMarkdown(CommonMark):
    """For readers that join the lines of a paragraph unless they end in two spaces."""

    def text(self, text: str) -> str:
        return escape_markdown(defused(text))

    def bold(self, inner: str) -> str:
        return super().bold(_padded(inner))

    def italic(self, inner: str) -> str:
        return super().italic(_padded(inner))

    def struck(self, inner: str) -> str:
        return super().struck(_padded(inner))

    def line_break(self) -> str:
        return "  \n"

    def quote(self, inner: str) -> str:
        return "\n".join(f"> {line}" for line in inner.split("\n"))

    def rule(self) -> str:
        return "\n---"

    def render(self, markdown: str) -> str:
        return defused(super().render(markdown))
