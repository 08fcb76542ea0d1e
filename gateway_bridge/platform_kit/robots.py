"""Finds the group robots of Feishu, WeCom and DingTalk in the credentials.

A robot is a secret URL that posts to one group. A target holds a robot's name, never its URL. `wecom:default` reads
WECOM_WEBHOOK_URL, and `wecom:ops` reads WECOM_OPS_WEBHOOK_URL.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from gateway_bridge.platform import FoundChat
from wakeline.common.errors import BadInput, NotSetUp, quoted, suggestion

DEFAULT = "default"
# A name is shorter than any key, so that a key given as a name by mistake is never stored or shown.
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,23}", re.ASCII)
_KEY = re.compile(r"[\w-]+", re.ASCII)
# The chat ids that Hermes uses for DingTalk and WeCom. They raise NotSetUp, so that an import only warns of them.
_CONVERSATION_ID = re.compile(r"(cid|w[rmo])[\w+/=-]{22,}")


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
    parameter: str | None  # the query parameter that holds the key; if None, the key is the end of the path

    def names(self) -> list[str]:
        pattern = re.compile(rf"{self.platform.upper()}_(?:([A-Z0-9][A-Z0-9_]{{0,23}})_)?WEBHOOK_URL")
        found = {(match[1] or DEFAULT).lower() for match in map(pattern.fullmatch, self.credentials) if match}
        usable = (name for name in found if f"{self._stem(name)}_URL" in self.credentials)
        return sorted(usable, key=lambda name: (name != DEFAULT, name))

    def chats(self) -> list[FoundChat]:
        return [FoundChat(name, f"the group of the robot in {self._stem(name)}_URL") for name in self.names()]

    def check(self) -> None:
        """Checks the form of each robot's URL. A robot cannot be tested further without sending a message."""
        for name in self.names() or [DEFAULT]:
            self._read(name)

    def find(self, address: str) -> Robot:
        """The robot that an address names.

        If two names have the same URL, both give the same robot, so that it gets a message once and is paced as
        one. The name that has a signing secret is preferred.
        """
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
        if name == DEFAULT:
            return f"{self.platform}_WEBHOOK".upper()
        return f"{self.platform}_{name}_WEBHOOK".upper()

    def _name(self, address: str) -> str:
        platform = self.platform
        prefix = platform.upper()
        names = self.names()
        if not address:
            if len(names) > 1 and DEFAULT not in names:
                raise NotSetUp(
                    f"`{platform}` names no robot",
                    f"Write {platform}:NAME, or set {prefix}_HOME_CHANNEL. The names are {', '.join(names)}.",
                )
            return names[0] if names else DEFAULT
        if _NAME.fullmatch(address):
            return address.lower().replace("-", "_")
        error_class = NotSetUp if _CONVERSATION_ID.fullmatch(address) else BadInput
        raise error_class(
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
        if _KEY.fullmatch(value):
            server, key = self.server, value
        else:
            server, key = self._split(value)
        if not _KEY.fullmatch(key):
            before_key = f"?{self.parameter}=" if self.parameter else "/"
            shape = f"{self.server}{self.path}{before_key}…"
            raise BadInput(f"{stem}_URL is not a robot's webhook URL", f"Copy all of it: {shape}")
        server = self.credentials.get(f"{self.platform.upper()}_API_URL", server).rstrip("/")
        return Robot(name, stem, server + self.path, key, self.credentials.get(f"{stem}_SECRET", ""))

    def _split(self, value: str) -> tuple[str, str]:
        """The server and the key in a robot's URL. The key is empty if the value is not such a URL."""
        try:
            url = urlsplit(value)
        except ValueError:
            return "", ""
        before, found, after = url.path.rpartition(self.path)
        if url.scheme not in ("http", "https") or not url.hostname or not found:
            return "", ""
        server = f"{url.scheme}://{url.netloc}{before}"
        if not self.parameter:
            return server, after.strip("/")
        return server, parse_qs(url.query).get(self.parameter, [""])[0]
