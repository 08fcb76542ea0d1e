"""What is particular to e-mail, against a real mail server."""

import secrets

import pytest

from gateway_bridge.platform import OutgoingPart, Refused, TryLater
from gateway_bridge.platforms.email import EmailSender
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.support.mailpit import Mailpit
from tests.support.ntfy_server import free_port
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content

OFFLINE = {"EMAIL_ADDRESS": "bot@example.org", "EMAIL_SMTP_HOST": "127.0.0.1"}


@pytest.fixture
def mailpit():
    server = once_per_process(Mailpit)
    yield server
    server.fail()


def send(server, text="a", credentials=(), times=1, **fields):
    """Returns the mails that the server then has."""
    adapter = EmailSender({**server.credentials, **dict(credentials)})
    target = adapter.target(f"{secrets.token_hex(6)}@example.org")
    content = Content(id=secrets.token_hex(12), target=target, text=text, status="succeeded", **fields)
    for part in list(adapter.parts(content)) * times:
        adapter.send(OutgoingPart(part, content.id, content))
    return server.mails(target.chat)


def test_a_domain_has_one_spelling():
    assert EmailSender(OFFLINE).target("Me+x@Bücher.Example").chat == "Me+x@xn--bcher-kva.example"


@pytest.mark.parametrize(
    "address", ["me", "@a.org", "a@", "a@b@c.org", "<a@b.org>", "a@b.org:1", "a@b.org\n"]
)
def test_what_is_no_address_is_refused(address):
    with pytest.raises(BadInput, match="is not an e-mail address"):
        EmailSender(OFFLINE).target(address)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("EMAIL_ADDRESS", "bot"),
        ("EMAIL_SMTP_HOST", "localhost:587"),
        ("EMAIL_SMTP_PORT", "70000"),
        ("EMAIL_SMTP_SECURITY", "ssl3"),
    ],
)
def test_a_wrong_setting_is_named(variable, value):
    with pytest.raises(NotSetUp, match=f"^{variable} is"):
        EmailSender({**OFFLINE, variable: value}).target("me@example.org")


def test_an_empty_address_names_the_home_channel():
    with pytest.raises(NotSetUp, match="EMAIL_HOME_CHANNEL"):
        EmailSender(OFFLINE).target("")


@pytest.mark.parametrize(
    ("host", "port", "security"),
    [
        ("mail.example.org", "587", "starttls"),
        ("mail.example.org", "465", "tls"),
        ("localhost", "25", "none"),
    ],
)
def test_only_mail_to_this_machine_goes_unencrypted_by_default(host, port, security):
    assert EmailSender({**OFFLINE, "EMAIL_SMTP_HOST": host, "EMAIL_SMTP_PORT": port})._server()[2] == security


def test_the_subject_is_the_job_and_the_first_line(mailpit):
    (mail,) = send(mailpit, "\n# 磁盘 **97%**\n\nmore", format="markdown", job_id="disk")
    assert (mail["Subject"], mail["Auto-Submitted"]) == ("[disk] 磁盘 97%", "auto-generated")
    assert [part.get_content_type() for part in mail.iter_parts()] == ["text/plain", "text/html"]
    assert len(send(mailpit, "长" * 500)[0]["Subject"]) == 100


@pytest.mark.parametrize("text", ["a\r\nX-Added: b", "a\u2028X-Added: b", "=?utf-8?q?a=0D=0AX-Added:_b?="])
def test_neither_a_name_nor_output_can_add_a_header(mailpit, text):
    (mail,) = send(mailpit, text, job_id=text)
    assert "X-Added" not in mail and "X-Added" in mail["Subject"] and mail["Auto-Submitted"]


def test_dots_and_long_lines_survive(mailpit):
    text = f"a\n.\n..b\nFrom c \n{'长' * 3000}"
    assert send(mailpit, text)[0].get_content().splitlines() == text.splitlines()


def test_a_repeat_has_the_same_message_id(mailpit):
    first, repeat, other = (mail["Message-ID"] for mail in send(mailpit, times=2) + send(mailpit))
    assert first == repeat != other


@pytest.mark.parametrize("step", ["Authentication", "Sender", "Recipient"])
@pytest.mark.parametrize(("code", "error"), [(451, TryLater), (554, Refused)])
def test_the_reply_code_tells_whether_to_try_again(mailpit, step, code, error):
    mailpit.fail(**{step: code})
    with pytest.raises(error, match=f"SMTP {code}"):
        send(mailpit)


def test_a_server_that_is_down_has_surely_taken_nothing(mailpit):
    with pytest.raises(TryLater, match="no connection") as caught:
        send(mailpit, credentials={"EMAIL_SMTP_PORT": str(free_port())})
    assert not caught.value.unsure


def test_check_logs_in(mailpit):
    assert EmailSender(mailpit.credentials).check() == mailpit.user
    with pytest.raises(Refused, match="EMAIL_PASSWORD"):
        EmailSender({**mailpit.credentials, "EMAIL_PASSWORD": "wröng"}).check()


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_needs_a_trusted_certificate(security, monkeypatch):
    credentials = {"EMAIL_SMTP_SECURITY": security}
    with Mailpit(security, password="pässword") as server:
        with pytest.raises(TryLater, match="CERTIFICATE_VERIFY_FAILED"):
            send(server, credentials=credentials)
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        assert len(send(server, credentials=credentials)) == 1


def test_a_server_without_starttls_gets_no_password(mailpit):
    with pytest.raises(Refused, match=r"STARTTLS.*EMAIL_SMTP_SECURITY"):
        send(mailpit, credentials={"EMAIL_SMTP_SECURITY": "starttls"})
