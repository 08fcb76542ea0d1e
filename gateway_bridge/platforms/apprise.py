"""Sends to any service that Apprise knows.

The target `apprise:NAME` has its URL in APPRISE_NAME_URL, so that no job holds a secret.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gateway_bridge.platform import FoundChat, OutgoingPart, Part, Platform, Rate
from gateway_bridge.text import parts_of
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content
from wakeline.model.targets import Target

if TYPE_CHECKING:
    from gateway_bridge.platform_kit.apprise_platform import AppriseService

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_VARIABLE = re.compile(r"APPRISE_([A-Z0-9][A-Z0-9_]{0,63})_URL")
_URL = re.compile(r"[A-Za-z0-9]+://\S*")
# Apprise builds a request in memory, which for a mail takes nine times the file's size.
_MAX_FILE_BYTES = 2**20


class AppriseSender(Platform):
    asks = {"APPRISE_DEFAULT_URL": "the service's Apprise URL, such as pover://USER@TOKEN"}
    chat_help = "Each variable APPRISE_NAME_URL is a place to send to."

    def target(self, address: str) -> Target:
        if not address:
            names = self._names()
            if len(names) != 1:
                fix = "Set APPRISE_NAME_URL; then write apprise:NAME, or put NAME in APPRISE_HOME_CHANNEL."
                raise NotSetUp("`apprise` names no service", fix)
            address = names[0]
        if not _NAME.fullmatch(address):  # not shown, since it is most likely a URL with its secret
            fix = "Put the URL in .env as APPRISE_NAME_URL, and write apprise:NAME."
            raise BadInput("`apprise:` must be followed by a name", fix)
        name = address.lower().replace("-", "_")
        self._url(name)
        return Target("apprise", name)

    def parts(self, content: Content) -> Sequence[Part]:
        service = self._service(content.target.chat)
        # Long text is not made a file, since a service may take only pictures, or take files only on some servers.
        return parts_of(content, lambda text: service.fits(text, content), files=False)

    def max_file_size(self, target: Target) -> int:
        return _MAX_FILE_BYTES if self._service(target.chat).takes_files else 0

    def send(self, outgoing: OutgoingPart) -> None:
        service, part = self._service(outgoing.content.target.chat), outgoing.part
        if part.file:
            service.send_file(part.file, outgoing.content)
        else:
            service.send(part.text, outgoing.content)

    def rates(self, target: Target) -> Sequence[Rate]:
        gap = self._service(target.chat).gap
        return [Rate(1, gap)] if gap else []

    def check(self) -> None:
        names = self._names()
        if not names:
            raise NotSetUp("apprise is not set up", "Set APPRISE_DEFAULT_URL.")
        for name in names:
            self._service(name)

    def find_chats(self) -> Sequence[FoundChat]:
        return [FoundChat(name, self._service(name).label) for name in self._names()]

    def _names(self) -> list[str]:
        return sorted(match[1].lower() for match in map(_VARIABLE.fullmatch, self.credentials) if match)

    def _url(self, name: str) -> str:
        variable = _variable(name)
        if variable not in self.credentials:
            raise NotSetUp(f"apprise:{name} is not set up", f"Set {variable} to the service's Apprise URL.")
        url = self.credentials[variable]
        if not _URL.fullmatch(url):
            raise NotSetUp(f"{variable} is not one Apprise URL", "Write it like pover://USER@TOKEN.")
        return url

    def _service(self, name: str) -> "AppriseService":
        """A new one each time, since Apprise's objects are not safe across threads."""
        # Imported late, since Apprise takes half a second to load.
        from gateway_bridge.platform_kit.apprise_platform import AppriseService

        return AppriseService(self._url(name), _variable(name))


def _variable(name: str) -> str:
    return f"APPRISE_{name.upper()}_URL"
