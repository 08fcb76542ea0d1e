"""Sends to an ntfy topic, with one request for each part.

It does not use Apprise, which takes the limit to be 7,800 characters and turns longer text into an attachment.
Attachments are off by default on a server of one's own, and expire within hours, so only a job's files are attached.
"""

import base64
import re
from collections.abc import Sequence
from typing import Any

from gateway_bridge.platform import (
    SERVER_DECIDES,
    OutgoingFile,
    OutgoingPart,
    Part,
    Platform,
    Rate,
    Refused,
    TryLater,
)
from gateway_bridge.platform_kit import http
from gateway_bridge.text import JOINER, parts_of, to_plain
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.runs import FAILURES
from wakeline.model.targets import Target

_TOPIC = re.compile(r"[-_A-Za-z0-9]{1,64}")
_PUBLIC_SERVER = "https://ntfy.sh"
_MAX_BYTES = 4095
# The text beside a file travels in the URL, where a byte may take three characters, and proxies allow about 8,000.
_MAX_CAPTION_BYTES = 2000
# By default ntfy allows a client 60 requests at once, and one more every 5 s. One topic may use half of the 60.
_REFILL_SECONDS = 5
_RATE = Rate(30, 30 * _REFILL_SECONDS)
_TOO_MANY_REQUESTS = 42901


class NtfySender(Platform):
    asks = {
        "NTFY_SERVER_URL": f"your own server, or {_PUBLIC_SERVER}",
        "NTFY_TOKEN": "an access token or USER:PASSWORD; leave it empty if the server asks for none",
    }
    chat_help = "Subscribe to a topic in the ntfy app, and give its name. Choose one that nobody can guess."

    def target(self, address: str) -> Target:
        topic = address or self.credentials.get("NTFY_PUBLISH_TOPIC") or self.credentials.get("NTFY_TOPIC")
        if not topic:
            raise NotSetUp("`ntfy` has no topic", "Write ntfy:TOPIC, or set NTFY_HOME_CHANNEL.")
        if not _TOPIC.fullmatch(topic):
            shown = "a URL" if "/" in topic else quoted(topic)
            fix = "A topic has up to 64 letters, digits, - and _. The server goes in NTFY_SERVER_URL."
            raise BadInput(f"{shown} is not an ntfy topic", fix)
        self._server()
        return Target("ntfy", topic)

    def parts(self, content: Content) -> Sequence[Part]:
        return parts_of(content, lambda text: len(self._body(text, content)) <= _MAX_BYTES, files=False)

    def max_file_size(self, target: Target) -> int:
        return SERVER_DECIDES

    def with_files(
        self, content: Content, parts: Sequence[Part], files: Sequence[OutgoingFile]
    ) -> Sequence[Part]:
        """A short text goes with the first file, so that the phone rings once."""
        if len(parts) == 1:
            caption = self._body(parts[0].text, content)
            # In a URL, the server would take a backslash and an n for a line break.
            if len(caption) <= _MAX_CAPTION_BYTES and b"\\n" not in caption:
                return super().with_files(content, [Part(parts[0].text, files=(files[0],))], files[1:])
        return super().with_files(content, parts, files)

    def send(self, outgoing: OutgoingPart) -> None:
        content = outgoing.content
        # The options go in the query, because a job's name could break out of a header.
        options = {"title": " ".join((content.job_id or "Wakeline").split())[:100]}
        tags = []
        if content.status in FAILURES:
            tags.append("warning")
        # A kept Hermes may listen on this topic, and takes any message without its tag for its user's.
        if "HERMES_API_URL" in self.credentials:
            tags.append("hermes-agent")
        if tags:
            options["tags"] = ",".join(tags)
        if self._shows_markdown(content):
            options["markdown"] = "yes"
        # If a part is sent twice, the server keeps both. But with the same `sid`, the apps show only the second.
        options["sid"] = outgoing.key
        body, file = self._body(outgoing.part.text, content), outgoing.part.file
        if file:
            options["filename"] = file.name
            if outgoing.part.text:
                options["message"] = body.decode()
            with file.open() as source:
                answer = self._call("POST", content.target.chat, params=options, content=source)
        else:
            answer = self._call("POST", content.target.chat, params=options, content=body)
        if "id" not in answer:
            raise Refused("the answer is not ntfy's", "Check NTFY_SERVER_URL.")

    def rates(self, target: Target) -> Sequence[Rate]:
        return [_RATE]

    def check(self) -> str | None:
        if "healthy" not in self._call("GET", "v1/health"):
            raise Refused("the answer is not ntfy's", "Check NTFY_SERVER_URL.")
        if "NTFY_TOKEN" not in self.credentials:
            return None
        user = self._call("GET", "v1/account").get("username")
        return None if user == "*" else user  # "*" is the anonymous user

    def _shows_markdown(self, content: Content) -> bool:
        """Markdown is sent as such only if NTFY_MARKDOWN asks for it, since not every ntfy app renders it."""
        wanted = self.credentials.get("NTFY_MARKDOWN", "").lower() in ("true", "yes", "1")
        return wanted and content.format == "markdown"

    def _body(self, text: str, content: Content) -> bytes:
        if content.format == "markdown" and not self._shows_markdown(content):
            text = to_plain(text)
        # The server trims a message, which would cost the first line its indent, and an empty one
        # becomes the word "triggered". An invisible first character prevents both.
        is_indented = text.startswith((" ", "\t")) and not self._shows_markdown(content)
        if is_indented or not text.strip():
            text = JOINER + text
        return text.encode()

    def _call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        headers = {}
        token = self.credentials.get("NTFY_TOKEN", "")
        if ":" in token:
            headers["Authorization"] = f"Basic {base64.b64encode(token.encode()).decode()}"
        elif token:
            headers["Authorization"] = f"Bearer {token}"
        answer = http.request(method, f"{self._server()}/{path}", headers=headers, **options)
        body = answer.json()
        words = str(body.get("error", ""))
        # For too many requests, ntfy does not say how long to wait. Its other limits are daily, and get the usual
        # backoff.
        if body.get("code") == _TOO_MANY_REQUESTS:
            raise TryLater(f"HTTP 429: {words}", after=answer.retry_after or _REFILL_SECONDS)
        if answer.status in (401, 403):
            fix = "Put a token that may write to the topic in NTFY_TOKEN."
            raise Refused(f"HTTP {answer.status}: {words or 'no access'}", fix)
        answer.check(words)
        return body

    def _server(self) -> str:
        url = self.credentials.get("NTFY_API_URL") or self.credentials.get("NTFY_SERVER_URL")
        # In Hermes's settings, NTFY_TOPIC alone means the public server. Anyone else must name that server.
        if not url and "NTFY_TOPIC" not in self.credentials:
            raise NotSetUp(
                "ntfy is not set up", f"Set NTFY_SERVER_URL to your server, or to {_PUBLIC_SERVER}."
            )
        url = url or _PUBLIC_SERVER
        if "://" not in url:
            url = f"https://{url}"
        return url.rstrip("/")
