"""Checks what a watcher is to read from: a web address, feeds, a calendar or a mail folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from wakeline.common.errors import BadInput, quoted
from wakeline.common.masking import shown_url
from wakeline.common.variables import VARIABLE

MAIL_USAGE = (
    "Write it like: mail imaps://imap.example.com/INBOX user me@example.com password ${MAIL_PASSWORD}"
)
_MAIL_PORTS = {"imaps": 993, "imap": 143}


@dataclass(frozen=True)
class MailFolder:
    scheme: str
    host: str
    port: int
    folder: str


def check_web_url(text: str, usage: str) -> None:
    if not _is_web_url(text):
        raise BadInput(f"{quoted(_without_secrets(text))} is not an http or https address", usage)


def calendar_subject(text: str, usage: str) -> str:
    """The path or the address. Calendar programs hand out https addresses with `webcal` in front."""
    text = re.sub(r"^webcals?://", "https://", text, flags=re.IGNORECASE)
    if "://" in text:
        check_web_url(text, usage)
    return text


def mail_folder(address: str) -> MailFolder:
    try:
        url = urlsplit(address, allow_fragments=False)
        port = url.port or _MAIL_PORTS.get(url.scheme)
    except ValueError:
        port = None
    if port is None or url.scheme not in _MAIL_PORTS or not url.hostname or url.query:
        raise BadInput(f"{quoted(_without_secrets(address))} is not the address of a mail folder", MAIL_USAGE)
    if "@" in url.netloc:
        raise BadInput("The address of a mail folder takes no user or password", MAIL_USAGE)
    return MailFolder(url.scheme, url.hostname, port, unquote(url.path.strip("/")) or "INBOX")


def check_mail_login(options: Mapping[str, str]) -> None:
    for name in ("user", "password"):
        if name not in options:
            raise BadInput(f"The mail watcher has no {name}", MAIL_USAGE)
    if not VARIABLE.fullmatch(options["password"]):
        raise BadInput(
            "A password in a job would show in its listings and exports",
            "Put it into .env, and write ${NAME}. In a shell, put the schedule in single quotes.",
        )


def _without_secrets(bad_url: str) -> str:
    if "://" in bad_url:
        return shown_url(bad_url)
    before_query, _, _ = bad_url.partition("?")
    _, _, after_login = before_query.rpartition("@")
    return after_login


def _is_web_url(text: str) -> bool:
    if VARIABLE.match(text):
        return True
    try:
        url = urlsplit(VARIABLE.sub("1", text))
        return (
            url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and " " not in url.netloc
        )
    except ValueError:
        return False
