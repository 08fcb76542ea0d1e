"""An invitation: one long word that holds all that a machine needs to reach the home's Redis. It is a secret."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass

from wakeline.common.errors import BadInput

_PREFIX = "wakeline1."
_URLS = ("redis://", "rediss://")
_MAX_UNPACKED_BYTES = 2**20


@dataclass(frozen=True)
class Invitation:
    url: str
    # The only certificate to trust. Without one, the system's certificate authorities are trusted.
    certificate: str | None = None
    # If the certificate is the server's own, it is pinned, and need not name the host.
    pinned: bool = False
    machine: str | None = None

    def word(self) -> str:
        """The invitation as the text that a user copies."""
        packed = zlib.compress(json.dumps(asdict(self)).encode(), 9)
        return _PREFIX + base64.urlsafe_b64encode(packed).decode().rstrip("=")

    @classmethod
    def read(cls, text: str) -> "Invitation":
        """Reads an invitation's word, or a plain Redis URL. Spaces are ignored, since terminals wrap a long word."""
        word = "".join(text.split()).strip("'\"")
        if word.startswith(_URLS):
            return cls(word)
        try:
            unpacker = zlib.decompressobj()
            packed = base64.urlsafe_b64decode(word.removeprefix(_PREFIX) + "==")
            invitation = cls(**json.loads(unpacker.decompress(packed, _MAX_UNPACKED_BYTES)))
            if unpacker.eof and str(invitation.url).startswith(_URLS):
                return invitation
        except (ValueError, TypeError, zlib.error):
            pass
        cause = f"it does not start with {_PREFIX}"
        if word.startswith(_PREFIX):
            cause = "it is cut short or changed"
        raise BadInput(
            cause, "Copy the whole word that `wakeline worker invite` printed.", field="invitation"
        )
