"""Sends through one Apprise service, so that no text is cut and a failure has a cause.

Apprise tells only whether a send worked, and its log holds secret URLs. So its log is kept out of ours, and the
cause is taken from the HTTP response, or from the exception that Apprise was handling when it logged.
"""

import json
import logging
import re
import smtplib
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from socket import gaierror
from typing import NoReturn
from urllib.parse import unquote

import requests
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import convert_between

from gateway_bridge.platform import OutgoingFile, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.apprise_attachment import WatchedAttachment, attachment_of
from gateway_bridge.platform_kit.requests_compat import observing_responses
from gateway_bridge.text import JOINER, to_html, to_plain
from wakeline.common.masking import MASK, Mask
from wakeline.model.messages import Content
from wakeline.model.runs import FAILURES

# These services also answer a refusal with HTTP 200, which Apprise takes as sent. Each has its own platform here.
_HIDES_REFUSALS = {"NotifyWeComBot": "wecom", "NotifyDingTalk": "dingtalk"}
# Apprise allows ntfy 7,800 characters. The server takes 4,095 bytes, in a request of at most 8,000.
_MAX_NTFY_JSON = 4095
# How the chats that Apprise reaches spell a mention of a room, a group or a person.
_PING = re.compile(
    r"@(?=(everyone|here|all|channel|room)(?![a-z0-9])|_?\*)|<(?=[@!][\w&!]|users/|at[\s>])"
    r"|&(#0*64|#x0*40|commat);",  # an @ in Markdown
    re.IGNORECASE,
)
# Apprise builds a request in memory. One thread sends all files, so that this memory is taken only once.
_FILE_THREAD = ThreadPoolExecutor(1, "AppriseFiles")


@dataclass
class _Trace:
    """What happened during one send."""

    failure: http.HttpAnswer | BaseException | None = None
    warning: str = ""  # the last one that Apprise logged
    taken: bool = False  # a request succeeded, so one of several recipients may have the message

    def note_response(self, response: requests.Response) -> None:
        if response.status_code < 300:
            self.taken = True
        else:
            self.failure = http.HttpAnswer(response.status_code, response.headers, b"")


_trace: ContextVar[_Trace | None] = ContextVar("apprise_trace", default=None)


def _note_log_record(record: logging.LogRecord) -> bool:
    """A filter on Apprise's log. It notes warnings and network errors in the trace, and lets no record through."""
    trace = _trace.get()
    if trace:
        if record.levelno >= logging.WARNING:
            trace.warning = record.getMessage()
        error = sys.exception()
        # The errors of requests and smtplib are OSErrors. One that is a ValueError too is bad JSON.
        if isinstance(error, OSError) and not isinstance(error, ValueError):
            trace.failure = error
    return False


_log = logging.getLogger("apprise")
_log.propagate = False  # a filter does not see the records of child loggers
_log.setLevel(logging.DEBUG)  # it mentions some exceptions only at this level
_log.addFilter(_note_log_record)


class AppriseService:
    """The service behind one Apprise URL. Making one raises Refused if Apprise cannot use the URL."""

    def __init__(self, url: str, variable: str) -> None:
        # Without the masks, Apprise has each service fetch its logo from GitHub.
        asset = AppriseAsset(app_id="Wakeline", app_desc="Wakeline", image_url_mask="", image_url_logo="")
        plugin = Apprise.instantiate(url, asset=asset)
        if plugin is None:
            fix = "Compare it with the service's page in Apprise's docs; some services need another package."
            raise Refused(f"Apprise cannot use the URL in {variable}", fix)
        own = _HIDES_REFUSALS.get(type(plugin).__name__)
        if own:
            raise Refused(f"Apprise would count a refusal by {own} as sent", f"Use the target `{own}`.")
        plugin.overflow_mode = OverflowMode.UPSTREAM  # whatever the URL says, Apprise must not cut
        if not re.search(r"[?&]rto=", url):  # Apprise waits 4 s, and a slow answer would mean a repeat
            plugin.socket_read_timeout = http.TIMEOUT_SECONDS
        self._plugin, self._variable = plugin, variable
        pieces = re.split(r"[/?&=@:#,]", url.partition("://")[2])
        self._mask = Mask({form for piece in pieces for form in (piece, unquote(piece)) if len(form) > 3})
        self.label = str(plugin.service_name)
        self.takes_files = bool(plugin.attachment_support)
        self.gap = float(plugin.request_rate_per_sec)  # in spite of its name, seconds between requests

    def fits(self, text: str, content: Content) -> bool:
        """Whether the service takes this text whole, once Apprise has converted it."""
        plugin = self._plugin
        body, given = self._body(text, content)
        wanted = plugin.resolve_format(given)
        body = convert_between(given, wanted, body)  # type: ignore[no-untyped-call]
        body = plugin.dialect_convert(body, wanted)
        if 0 < plugin.body_max_line_count <= body.rstrip().count("\n"):
            return False
        if type(plugin).__name__ == "NotifyNtfy":
            return len(json.dumps(body)) <= _MAX_NTFY_JSON
        title = self._title(content) if plugin.overflow_amalgamate_title else ""
        # Apprise does not say in which unit a service measures text, so we count bytes, which is always safe.
        return len(f"{title}\r\n{body}".encode()) <= int(plugin.body_maxlen)

    def send_file(self, file: OutgoingFile, content: Content) -> None:
        """Sends a file, with its name as the text."""
        literal = content.model_copy(update={"format": "text"})
        with attachment_of(file) as attachment:
            _FILE_THREAD.submit(self.send, file.name, literal, attachment).result()
        if not attachment.was_read:
            raise Refused(f"{self.label} does not take this file", "Send it to another target.")

    def send(self, text: str, content: Content, attachment: WatchedAttachment | None = None) -> None:
        body, given = self._body(text, content)
        kind = NotifyType.FAILURE if content.status in FAILURES else NotifyType.INFO
        trace = _Trace()
        token = _trace.set(trace)
        try:
            with observing_responses(trace.note_response):
                # We call the plugin itself, since Apprise.notify would retry, and with `optional=yes` hide a failure.
                sent = self._plugin.notify(
                    body=body,
                    title=self._title(content),
                    notify_type=kind,
                    body_format=given,
                    attach=attachment,
                )
            if sent:
                return
        except Exception as error:  # its words may hold the URL
            trace.failure = error
        finally:
            _trace.reset(token)
        if attachment is not None and not isinstance(trace.failure, http.HttpAnswer | OSError):
            # Neither the network nor the server has failed, so it is Apprise that will not send this file.
            cause = f"{self.label} does not take this file: {self._masked(trace.warning) or 'no cause'}"
            raise Refused(cause, "Send it to another target.")
        self._raise_failure(trace)

    def _title(self, content: Content) -> str:
        return " ".join((content.job_id or "Wakeline").split())[: max(self._plugin.title_maxlen, 0)]

    def _body(self, text: str, content: Content) -> tuple[str, NotifyFormat]:
        given = NotifyFormat.TEXT
        if content.format == "markdown":
            given = self._plugin.resolve_format(NotifyFormat.MARKDOWN)
            if given == NotifyFormat.HTML:
                text = to_html(text)
            elif given != NotifyFormat.MARKDOWN:
                text = to_plain(text)
        if not text.strip():  # Apprise refuses an empty body
            return JOINER, given
        return _PING.sub(rf"\g<0>{JOINER}", text), given

    def _raise_failure(self, trace: _Trace) -> NoReturn:
        failure = trace.failure
        has_many_recipients = len(self._plugin) > 1
        partly = trace.taken and has_many_recipients
        fix = f"Check {self._variable}."
        if isinstance(failure, http.HttpAnswer):
            try:
                failure.check(self._masked(trace.warning))
            except TryLater as error:
                raise TryLater(error.cause, after=error.after, unsure=error.unsure or partly) from None
            except Refused as error:
                raise Refused(error.cause, fix) from None
        reply = _smtp_reply(failure)
        if reply:
            code, words = reply
            cause = f"SMTP {code}: {self._masked(words)}"
            if code >= 500:
                raise Refused(cause, fix)
            raise TryLater(cause, unsure=has_many_recipients)
        if isinstance(failure, BaseException):
            if _never_connected(failure):
                raise TryLater(f"no connection ({type(failure).__name__})", unsure=partly)
            raise TryLater(f"no answer ({type(failure).__name__})", unsure=True)
        # The cause is unknown. It is taken to be temporary, since a message that waits can still arrive.
        raise TryLater(
            f"{self.label} did not take it: {self._masked(trace.warning) or 'no cause'}", unsure=partly
        )

    def _masked(self, words: str | bytes) -> str:
        text = words.decode(errors="replace") if isinstance(words, bytes) else words
        return self._mask.text(re.sub(r"\w+://\S+", MASK, text))


def _smtp_reply(failure: object) -> tuple[int, str | bytes] | None:
    """The code and the text of the mail server's reply, if the failure is one."""
    if isinstance(failure, smtplib.SMTPRecipientsRefused):
        return next(iter(failure.recipients.values()))
    if isinstance(failure, smtplib.SMTPResponseException):
        return failure.smtp_code, failure.smtp_error
    return None


def _never_connected(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, ConnectionRefusedError | gaierror | requests.ConnectTimeout):
            return True
        error = error.__cause__ or error.__context__
    return False
