"""The subprocess that reads the new messages of an IMAP folder. It opens the folder read-only, and so marks nothing.

A folder numbers its messages with rising UIDs, so the cursor is the last UID that was read. If the server changes the
folder's UIDVALIDITY, it has numbered them anew. The recent messages are then read again, and known by their headers.
"""

import json
import ssl
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

from wakeline.common.errors import WakelineError, quoted
from wakeline.common.patterns import pattern
from worker.watchers.items.mail_message import read_content, read_headers
from worker.watchers.items.parsers import serve_within_memory
from worker.watchers.items.seen import MAX_GONE

_TIMEOUT_SECONDS = 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID FROM TO SUBJECT DATE)]"
_MAX_MAIL_BYTES = 2**20
# One call reads at most this much, and the next one follows at once.
_MAX_MAILS = 500
_MAX_CALL_BYTES = 5 * 2**20


@dataclass(frozen=True)
class Query:
    scheme: str
    host: str
    port: int
    folder: str
    user: str
    password: str
    sender: str | None
    subject: str | None


@dataclass
class _Cursor:
    validity: int
    uid: int = 0
    newest: str | None = None  # the day on which the newest message arrived
    # The messages up to this UID may have been read under other UIDs. Only those that `recent` finds are read again.
    renumbered_until: int = 0
    recent: list[str] = field(default_factory=list)


def _read_folder(query_json: str, cursor_json: str | None) -> str:
    from imapclient.exceptions import IMAPClientError, LoginError

    query = Query(**json.loads(query_json))
    try:
        client = _connect(query)
        answer = _read_new(client, query, cursor_json)
    except LoginError as error:
        fix = "Check the user and the password. Many providers want an app password."
        raise WakelineError(f"the server refused the login ({str(error)[:200]})", fix) from None
    except ssl.SSLCertVerificationError as error:
        fix = (
            "Check the host's name. For a certificate of your own, set SSL_CERT_FILE where the worker starts."
        )
        raise WakelineError(f"its certificate is not trusted ({error.verify_message})", fix) from None
    except (IMAPClientError, OSError, UnicodeError) as error:
        raise WakelineError(
            str(error)[:300] or type(error).__name__, "Check the address, or try later."
        ) from None
    with suppress(IMAPClientError, OSError):
        client.logout()
    return json.dumps(answer)


def _connect(query: Query) -> Any:
    from imapclient import IMAPClient

    tls = ssl.create_default_context()
    client = IMAPClient(
        query.host, query.port, ssl=query.scheme == "imaps", ssl_context=tls, timeout=_TIMEOUT_SECONDS
    )
    client.normalise_times = False
    # A password never leaves this machine unencrypted.
    if query.scheme == "imap" and query.host not in _LOOPBACK:
        client.starttls(tls)
    if f"{query.user}{query.password}".isascii():
        client.login(query.user, query.password)
    else:
        client.plain_login(query.user, query.password)  # LOGIN takes only ASCII
    return client


def _open_folder(client: Any, folder: str) -> dict[bytes, Any]:
    from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

    try:
        return dict(client.select_folder(folder, readonly=True))
    except IMAPClientAbortError:
        raise
    except IMAPClientError:
        names = ", ".join(name for _, _, name in client.list_folders()[:20])
        raise WakelineError(
            f"the folder {quoted(folder)} cannot be opened", f"The server has: {names}."
        ) from None


def _read_new(client: Any, query: Query, cursor_json: str | None) -> dict[str, object]:
    status = _open_folder(client, query.folder)
    validity, count = status[b"UIDVALIDITY"], status[b"EXISTS"]
    if cursor_json is None:
        # The first check notes the newest messages, by which it can find its place after a renumbering.
        cursor = _Cursor(validity)
        uids = sorted(client.search([f"{max(count - MAX_GONE + 1, 1)}:*"])) if count else []
        mails = _read_headers(client, query, uids, cursor)
        cursor.uid = max(uids, default=0)
        return {"cursor": json.dumps(asdict(cursor)), "mails": mails, "has_more": False}

    cursor = _Cursor(**json.loads(cursor_json))
    if cursor.validity != validity:
        cursor = _renumbered(client, cursor, validity)
    uids = _new_uids(client, cursor) if count else []
    mails = _within_one_call(_read_headers(client, query, uids[:_MAX_MAILS], cursor))
    _add_contents(client, [mail for mail in mails if mail["is_wanted"]])
    cursor.uid = max((mail["uid"] for mail in mails), default=cursor.uid)
    has_more = bool(mails) and cursor.uid < uids[-1]
    return {"cursor": json.dumps(asdict(cursor)), "mails": mails, "has_more": has_more}


def _renumbered(client: Any, old: _Cursor, validity: int) -> _Cursor:
    from imapclient.datetime_util import format_criteria_date

    if old.newest is None:  # the folder has always been empty
        return _Cursor(validity)
    day = date.fromisoformat(old.newest) - timedelta(days=1)
    since = ["SINCE", format_criteria_date(day).decode()]
    if len(client.search(since)) > MAX_GONE:
        # A move to another server can make all mail look as if it had just arrived. Its Date header then tells.
        since += ["SENTSINCE", since[1]]
    last = max(client.search(["ALL"]), default=0)
    return _Cursor(validity, 0, old.newest, renumbered_until=last, recent=since)


def _new_uids(client: Any, cursor: _Cursor) -> list[int]:
    last_old = max(cursor.uid, cursor.renumbered_until)
    # The range N:* always holds the last message, even if its UID is below N.
    uids = [uid for uid in client.search(["UID", f"{last_old + 1}:*"]) if uid > last_old]
    if cursor.uid < cursor.renumbered_until:
        uids += [uid for uid in client.search(cursor.recent) if cursor.uid < uid <= last_old]
    return sorted(uids)


def _read_headers(client: Any, query: Query, uids: list[int], cursor: _Cursor) -> list[dict[str, Any]]:
    """The mails without their text. Notes the day of the newest in the cursor."""
    mails = []
    for start in range(0, len(uids), _MAX_MAILS):
        fetched = client.fetch(uids[start : start + _MAX_MAILS], [_HEADERS, "INTERNALDATE", "RFC822.SIZE"])
        for uid, fields in sorted(fetched.items()):
            if b"INTERNALDATE" not in fields:  # news of another message's flags
                continue
            headers, size, arrived = (
                read_headers(_body(fields)),
                fields[b"RFC822.SIZE"],
                fields[b"INTERNALDATE"],
            )
            key = list(headers.values())
            if not (headers["id"] and headers["date"]):
                key += [size, arrived.timestamp()]
            cursor.newest = max(
                cursor.newest or "", min(arrived.date(), datetime.now(UTC).date()).isoformat()
            )
            is_wanted = _passes(query.sender, headers["from"]) and _passes(query.subject, headers["subject"])
            mails.append(
                {"uid": uid, "size": size, "key": json.dumps(key), "is_wanted": is_wanted, "data": headers}
            )
    return mails


def _passes(wanted: str | None, header: str) -> bool:
    return wanted is None or pattern(f"(?i){wanted}").finds(header)


def _body(fields: dict[bytes, Any]) -> bytes:
    """Servers spell the name of the part that was asked for in different ways."""
    return next((value for name, value in fields.items() if name.startswith(b"BODY[")), None) or b""


def _within_one_call(mails: list[dict[str, Any]]) -> list[dict[str, Any]]:
    total = 0
    for count, mail in enumerate(mails):
        if total >= _MAX_CALL_BYTES:
            return mails[:count]
        if mail["is_wanted"]:
            total += min(mail["size"], _MAX_MAIL_BYTES)
    return mails


def _add_contents(client: Any, mails: list[dict[str, Any]]) -> None:
    if not mails:
        return
    fetched = client.fetch([mail["uid"] for mail in mails], [f"BODY.PEEK[]<0.{_MAX_MAIL_BYTES}>"])
    for mail in mails:
        data = _body(fetched.get(mail["uid"], {}))  # empty if the mail has just been deleted
        mail["data"] |= read_content(data, cut=mail["size"] > _MAX_MAIL_BYTES)


if __name__ == "__main__":
    serve_within_memory(_read_folder)
