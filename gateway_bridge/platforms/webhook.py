"""Posts each message as JSON to a URL. If WEBHOOK_SECRET is set, it is signed as Standard Webhooks specifies."""

import base64
import binascii
import hmac
import json
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from gateway_bridge.platform import OutgoingFile, OutgoingPart, Part, Platform, Refused
from gateway_bridge.platform_kit import http
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.common.masking import shown_url
from wakeline.common.variables import VARIABLE, expanded
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def _signing_key(secret: str) -> bytes:
    if secret.startswith("whsec_"):
        return base64.b64decode(secret.removeprefix("whsec_") + "==")  # its padding may be missing
    return secret.encode()


class WebhookSender(Platform):
    chat_help = "Give the URL that Wakeline should POST to."

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`webhook` has no URL", "Write webhook:URL, or set WEBHOOK_HOME_CHANNEL.")
        url = self._url(address)
        # A variable stays unresolved until the send, so that its value is never stored.
        if VARIABLE.search(address):
            return Target("webhook", address)
        return Target("webhook", url)

    def parts(self, content: Content) -> Sequence[Part]:
        return [Part(content.text)]

    def why_not_taken(self, target: Target, file: OutgoingFile) -> str | None:
        """A webhook gets no bytes, but a link to each file."""
        if file.url:
            return None
        return super().why_not_taken(target, file)

    def with_files(
        self, content: Content, parts: Sequence[Part], files: Sequence[OutgoingFile]
    ) -> Sequence[Part]:
        return parts

    def send(self, outgoing: OutgoingPart) -> None:
        content = outgoing.content
        payload: dict[str, object] = content.model_dump(include={"id", "text", "job_id", "run_id", "status"})
        if len(outgoing.members) > 1:
            payload["runs"] = [member.model_dump(exclude={"summary"}) for member in outgoing.members]
        if outgoing.files:
            payload["attachments"] = [
                {"name": file.name, "type": file.type, "size": file.size, "url": file.url}
                for file in outgoing.files
            ]
        body = json.dumps(payload, ensure_ascii=False).encode()
        headers = {"Content-Type": "application/json", "Idempotency-Key": content.id}
        headers |= self._signature(content.id, body)
        http.request("POST", self._url(content.target.chat), content=body, headers=headers).check()

    def _url(self, address: str) -> str:
        """The URL in its standard spelling, with its variables filled in. Raises BadInput if it is not one."""
        text = expanded(address, self.credentials, "the webhook's URL")
        try:
            url = urlsplit(text)
            usable = url.scheme in _DEFAULT_PORTS and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable:
            shown = quoted(shown_url(address) if "://" in address else address[:12])
            raise BadInput(f"{shown} is not a web address", "Write it like webhook:https://example.org/hook.")
        user, at, host = url.netloc.rpartition("@")
        netloc = f"{user}{at}{host.lower().removesuffix(_DEFAULT_PORTS[url.scheme])}"
        return url._replace(netloc=netloc, path=url.path or "/", fragment="").geturl()

    def _signature(self, message_id: str, body: bytes) -> dict[str, str]:
        secret = self.credentials.get("WEBHOOK_SECRET")
        if not secret:
            return {}
        try:
            key = _signing_key(secret)
        except binascii.Error:
            raise Refused(
                "WEBHOOK_SECRET starts with whsec_, and the rest is not Base64", "Correct it."
            ) from None
        stamp = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(key, f"{message_id}.{stamp}.".encode() + body, "sha256"))
        return {
            "webhook-id": message_id,
            "webhook-timestamp": stamp,
            "webhook-signature": f"v1,{signature.decode()}",
        }
