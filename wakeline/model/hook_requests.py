"""A request to a hook: what its headers say, whether it is signed, and whether it passes the hook's filter."""

import hmac
import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict

from wakeline.common.patterns import pattern
from wakeline.common.printable import printable
from wakeline.model.files import shown_size
from wakeline.schedules import Hook
from wakeline.schedules.watch.json_path import values_at

# Header names are in lower case, and their values are bytes that were read as Latin-1.
Headers = Mapping[str, str]

_FORM = "application/x-www-form-urlencoded"
_EVENT_HEADERS = ("x-github-event", "x-gitea-event", "x-gitlab-event", "x-event-key", "x-event-type")
# GitLab's X-Gitlab-Event-UUID is not among these, because a hook that another has caused shares its value.
_DELIVERY_HEADERS = ("webhook-id", "svix-id", "idempotency-key", "x-github-delivery", "x-gitea-delivery")
_MAX_HEADER = 200
_MAX_AGE_SECONDS = 300


class HookRequest(BaseModel):
    """What a run keeps of its request's headers. Each value is one short line."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    event: str = ""
    content_type: str = ""
    delivery: str = ""

    @classmethod
    def of(cls, headers: Headers) -> Self:
        return cls(
            event=_one_line(_first(headers, _EVENT_HEADERS)),
            content_type=_one_line(headers.get("content-type", "")),
            delivery=_one_line(delivery_id(headers)),
        )

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    @property
    def variables(self) -> dict[str, str]:
        return {f"WAKELINE_HOOK_{name.upper()}": value for name, value in self.model_dump().items()}

    def summary(self, size: int) -> str:
        parts = [f"A request of {shown_size(size)}"]
        if self.event:
            parts.append(f"event {self.event}")
        if self.delivery:
            parts.append(f"delivery {self.delivery}")
        return ", ".join(parts)


def delivery_id(headers: Headers) -> str:
    """The id that the sender gives again when it repeats this request. Empty if it gives none."""
    return _first(headers, _DELIVERY_HEADERS)


def _first(headers: Headers, names: tuple[str, ...]) -> str:
    return next((headers[name] for name in names if headers.get(name)), "")


def _one_line(value: str) -> str:
    text = value.encode("latin-1").decode(errors="replace")
    return " ".join(printable(text).split())[:_MAX_HEADER]


def signature_fault(headers: Headers, body: bytes, secret: str, now: datetime) -> str | None:
    """Why the request does not prove that its sender knows the secret. None if it does, in any one way."""
    key, faults = secret.encode(), []
    expected = {
        "x-hub-signature-256": b"sha256=" + hmac.digest(key, body, "sha256").hex().encode(),
        "x-gitlab-token": key,
    }
    for name, value in expected.items():
        if name in headers:
            faults.append(_mismatch(name, [headers[name]], [value]))
    for prefix in ("webhook", "svix"):
        if f"{prefix}-signature" in headers:
            faults.append(_standard_fault(prefix, headers, body, secret, now))
    if None in faults:
        return None
    return next(iter(faults), "it is not signed")


def _mismatch(header: str, given: list[str], expected: list[bytes]) -> str | None:
    if any(hmac.compare_digest(one.encode("latin-1"), right) for one in given for right in expected):
        return None
    return f"its header {header} does not fit the secret"


def _standard_fault(prefix: str, headers: Headers, body: bytes, secret: str, now: datetime) -> str | None:
    """Checks a signature of Standard Webhooks. Their secrets are in base64, but some senders take any text as it is."""
    keys = [secret.encode()]
    with suppress(ValueError):
        keys.append(b64decode(secret.removeprefix("whsec_").rstrip("=") + "==", validate=False))
    timestamp = headers.get(f"{prefix}-timestamp", "")
    signed = f"{headers.get(f'{prefix}-id', '')}.{timestamp}.".encode("latin-1") + body
    # Decoding drops what is not base64. A key that has lost much that way would be easy to guess.
    keys = [key for key in keys if 2 * len(key) >= len(secret.removeprefix("whsec_"))]
    expected = [b"v1," + b64encode(hmac.digest(key, signed, "sha256")) for key in keys if key]
    fault = _mismatch(f"{prefix}-signature", headers[f"{prefix}-signature"].split(), expected)
    if fault:
        return fault
    if not timestamp.isdecimal() or abs(int(timestamp[:20]) - now.timestamp()) > _MAX_AGE_SECONDS:
        return f"its {prefix}-timestamp is more than 5 minutes from this machine's time"
    return None


def document_of(body: bytes, media_type: str) -> object:
    """The body's JSON, else its form, else its text. GitHub's default is a form with JSON in the field `payload`."""
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    text = body.decode(errors="replace")
    if media_type != _FORM:
        return text
    with suppress(ValueError):
        form = dict(parse_qsl(text, keep_blank_values=True, strict_parsing=True, max_num_fields=10_000))
        with suppress(KeyError, ValueError, RecursionError):
            return json.loads(form["payload"])
        return form
    return text


def why_filtered(hook: Hook, body: bytes, media_type: str) -> str | None:
    """Why the hook's `json` and `matching` leave the request out. None if it passes."""
    if hook.json_path:
        found = values_at(hook.json_path, document_of(body, media_type))
        texts = [_as_text(value) for value in found if value is not None]
        if not texts:
            return "the JSON path finds nothing in it"
    elif not hook.matching:
        return None
    else:
        texts = [body.decode(errors="replace"), _as_text(document_of(body, media_type))]
    if not hook.matching:
        return None
    # One search of a whole text is far quicker than one for each of a million lines.
    finds = pattern(f"(?m){hook.matching}").finds
    if any(finds(text.replace("\r\n", "\n")) for text in texts):
        return None
    return "the pattern matches nothing in it"


def _as_text(value: object) -> str:
    """JSON has one value to a line, as a URL watcher sees it."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, indent=0, sort_keys=True, ensure_ascii=False)
    except RecursionError:
        return ""
