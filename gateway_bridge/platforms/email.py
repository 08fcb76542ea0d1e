"""Sends e-mail over SMTP.

It does not use Apprise, which reports every SMTP reply as a connection error and gives each try a new Message-ID.
With the same id, many mailboxes show a repeat only once.
"""

import base64
import re
import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from email import policy, utils
from email.message import EmailMessage

from gateway_bridge.platform import OutgoingFile, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit.http import TIMEOUT_SECONDS, UPLOAD_TIMEOUT_SECONDS
from gateway_bridge.platform_kit.streamed_mail import StreamedMail
from gateway_bridge.text import parts_of, to_html, to_plain
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)*")
_SECURITY = ("tls", "starttls", "none")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_SUBJECT_CHARACTERS = 100
# Exchange Online's limit. Other providers count by the day.
_RATE = Rate(30, 60)
# The files of one mail. As Base64 they come to 25 MB, which the large providers take.
_MAX_FILE_BYTES = 18 * 2**20


class EmailSender(Platform):
    needs = {
        "EMAIL_ADDRESS": "the address that mail is sent from",
        "EMAIL_SMTP_HOST": "your provider's outgoing server, such as smtp.gmail.com",
    }
    asks = {
        **needs,
        "EMAIL_SMTP_PORT": "leave it empty for 587",
        "EMAIL_PASSWORD": "the account's password; many providers want an app password",
    }
    chat_help = "Give the e-mail address that results should go to."

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`email` has no address", "Write email:NAME@DOMAIN, or set EMAIL_HOME_CHANNEL.")
        normalised = _normalised(address)
        if not normalised:
            fix = "Write email:NAME@DOMAIN, once for each recipient."
            raise BadInput(f"{quoted(address)} is not an e-mail address", fix)
        self._from_address()
        self._server()
        return Target("email", normalised)

    def parts(self, content: Content) -> Sequence[Part]:
        """One mail holds any text, since it can carry a very long one as a file."""
        if not _pieces(content):
            return []
        return [Part(content.text)]

    def max_file_size(self, target: Target) -> int:
        return _MAX_FILE_BYTES

    def with_files(
        self, content: Content, parts: Sequence[Part], files: Sequence[OutgoingFile]
    ) -> Sequence[Part]:
        """The files go in the mail with the text. When that is full, another mail is begun."""
        mails = [Part(content.text)]
        for file in files:
            last = mails[-1]
            if file.size + sum(other.size for other in last.files) <= _MAX_FILE_BYTES:
                mails[-1] = Part(last.text, files=(*last.files, file))
            else:
                mails.append(Part("", files=(file,)))
        return mails

    def send(self, outgoing: OutgoingPart) -> None:
        sender, files = self._from_address(), outgoing.part.files
        mail = StreamedMail(_mail(outgoing, sender))
        with ExitStack() as opened:
            for file in files:
                mail.attach(file, opened.enter_context(file.open()))
            with self._session() as smtp, _smtp_errors(unsure=True):
                if files and smtp.sock:
                    smtp.sock.settimeout(UPLOAD_TIMEOUT_SECONDS)
                mail.send(smtp, sender, outgoing.content.target.chat)

    def rates(self, target: Target) -> Sequence[Rate]:
        return [_RATE]

    def check(self) -> str:
        with self._session():
            return self._from_address()

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        host, port, security = self._server()
        # We greet the server with the sender's domain. Given no name, smtplib would wait on DNS to find one.
        name = self._from_address().rpartition("@")[2]
        with _smtp_errors():
            if security == "tls":
                context = ssl.create_default_context()
                smtp: smtplib.SMTP = smtplib.SMTP_SSL(
                    host, port, name, timeout=TIMEOUT_SECONDS, context=context
                )
            else:
                smtp = smtplib.SMTP(host, port, name, timeout=TIMEOUT_SECONDS)
        with closing(smtp):
            with _smtp_errors():
                if security == "starttls":
                    smtp.starttls(context=ssl.create_default_context())
                self._log_in(smtp)
            yield smtp
            with suppress(OSError):  # the server has accepted the mail, even if QUIT fails
                smtp.quit()

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        user = self.credentials.get("EMAIL_SMTP_USER") or self._from_address()
        password = self.credentials.get("EMAIL_PASSWORD")
        if not password:
            return
        if (user + password).isascii():
            smtp.login(user, password)
            return
        # smtplib's own login takes only ASCII, so we send AUTH PLAIN ourselves.
        smtp.ehlo_or_helo_if_needed()
        code, words = smtp.docmd("AUTH PLAIN", base64.b64encode(f"\0{user}\0{password}".encode()).decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, words)

    def _from_address(self) -> str:
        sender = _normalised(self.credentials["EMAIL_ADDRESS"])
        if not sender:
            raise NotSetUp("EMAIL_ADDRESS is not an e-mail address", "Write it as NAME@DOMAIN.")
        return sender

    def _server(self) -> tuple[str, int, str]:
        """The host, the port and the kind of security. Raises NotSetUp if one is malformed."""
        host = self.credentials["EMAIL_SMTP_HOST"]
        port = self.credentials.get("EMAIL_SMTP_PORT", "587")
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*(:[0-9a-fA-F]*){2,7}", host):
            raise NotSetUp("EMAIL_SMTP_HOST is not a host's name", "The port goes in EMAIL_SMTP_PORT.")
        if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 2**16:
            raise NotSetUp(f"EMAIL_SMTP_PORT is {quoted(port)}", "Give a port, such as 587 or 465.")
        security = self.credentials.get("EMAIL_SMTP_SECURITY", _usual_security(host, int(port))).lower()
        if security not in _SECURITY:
            raise NotSetUp(f"EMAIL_SMTP_SECURITY is {quoted(security)}", f"Use {', '.join(_SECURITY)}.")
        return host, int(port), security


def _usual_security(host: str, port: int) -> str:
    if port == 465:
        return "tls"
    if host in _THIS_MACHINE:
        return "none"
    return "starttls"


def _normalised(address: str) -> str | None:
    """The address with its domain in lower-case ASCII. None if it is not an e-mail address."""
    name, _, domain = address.rpartition("@")
    with suppress(UnicodeError):
        normalised = f"{name}@{domain.lower().encode('idna').decode()}"
        if _ADDRESS.fullmatch(normalised) and len(normalised) <= 254 and "=?" not in normalised:
            return normalised
    return None


def _pieces(content: Content) -> Sequence[Part]:
    """The body, and a file if the text is very long."""
    return parts_of(content, lambda _: True, files=True)


def _subject(content: Content, plain: str) -> str:
    line = next((line for line in plain.splitlines() if line.strip()), "")
    subject = f"[{content.job_id or 'Wakeline'}] {line}"
    printable = "".join(character if character.isprintable() else " " for character in subject)
    # After "=?" the library would decode the text, and what it decodes can hold a line break.
    subject = " ".join(printable.replace("=?", "= ?").split())
    if len(subject) <= _SUBJECT_CHARACTERS:
        return subject
    return f"{subject[: _SUBJECT_CHARACTERS - 1]}…"


def _mail(outgoing: OutgoingPart, sender: str) -> EmailMessage:
    content = outgoing.content.model_copy(update={"text": outgoing.part.text})
    markdown = content.format == "markdown"
    body, *files = _pieces(content) or [Part("")]
    plain = to_plain(body.text) if markdown else body.text
    mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    mail["From"] = f"Wakeline <{sender}>"
    mail["To"] = content.target.chat
    mail["Subject"] = _subject(content, plain.strip() or ", ".join(file.name for file in outgoing.part.files))
    mail["Date"] = utils.formatdate(localtime=True)
    mail["Message-ID"] = f"<{outgoing.key}@{sender.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"  # no out-of-office replies
    mail.set_content(plain, cte="quoted-printable")
    if markdown and body.text:
        mail.add_alternative(to_html(body.text), subtype="html", cte="quoted-printable")
    for file in files:
        data = file.text.encode()  # as bytes, so that its line ends stay as they are
        mail.add_attachment(data, "text", "plain", filename=file.file_name, params={"charset": "utf-8"})
    return mail


@contextmanager
def _smtp_errors(*, unsure: bool = False) -> Iterator[None]:
    """Turns smtplib's errors into ours. With `unsure`, the mail may have been taken before the connection broke."""
    try:
        yield
    except smtplib.SMTPResponseException as error:
        raise _error_for_reply(error.smtp_code, error.smtp_error) from None
    except smtplib.SMTPNotSupportedError as error:
        fix = "Check EMAIL_SMTP_PORT and EMAIL_SMTP_SECURITY; leave EMAIL_PASSWORD out if it takes no login."
        raise Refused(str(error), fix) from None
    except OSError as error:
        if type(error) is smtplib.SMTPException:  # the server offers no login method that smtplib knows
            raise Refused(str(error), "Use an account that takes a password or an app password.") from None
        if unsure:
            raise TryLater(f"no answer ({error})", unsure=True) from None
        raise TryLater(f"no connection ({error})", unreached=True) from None


def _error_for_reply(code: int, words: bytes | str) -> Refused | TryLater:
    if isinstance(words, bytes):
        words = words.decode(errors="replace")
    cause = f"SMTP {code}: {words}"
    if code < 500:
        return TryLater(cause)
    if code in (530, 534, 535):
        return Refused(cause, "Check EMAIL_ADDRESS and EMAIL_PASSWORD.")
    if code == 552:
        return Refused(cause, "Send less, or check that the mailbox has room.")
    return Refused(cause, "Check the recipient, and that the account may send from EMAIL_ADDRESS.")
