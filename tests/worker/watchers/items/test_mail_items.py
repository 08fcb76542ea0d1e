import secrets
import socketserver
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from threading import Thread

import pytest
import yaml

from tests.support.dovecot import PASSWORD, USER, Dovecot
from tests.support.paths import ROOT
from worker.watchers.items import imap, mail_source


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


class Mailbox:
    def __init__(self, dovecot, watching):
        self.dovecot, self.watching, self.folder = dovecot, watching, f"Büro {secrets.token_hex(3)}"
        self.url = f"imaps://127.0.0.1:{dovecot.port}/{self.folder}"
        with dovecot.client() as client:
            client.create_folder(self.folder)

    def start(self, **options):
        self.watching.start(
            {"kind": "mail", "url": self.url, "user": USER, "password": "${MAIL_PASSWORD}"} | options
        )

    def receive(self, *subjects, sender="shop@example.org", days_ago=0):
        when = datetime.now(UTC) - timedelta(days=days_ago)
        for subject in subjects:
            mail = EmailMessage()
            mail["From"], mail["Subject"], mail["Date"] = sender, subject, when
            mail["Message-ID"] = f"<{secrets.token_hex(8)}@example.org>"
            mail.set_content(f"About {subject}")
            self.append(mail.as_bytes(), when)

    def append(self, data, when=None):
        with self.dovecot.client() as client:
            client.append(self.folder, data, msg_time=when)


@pytest.fixture
def real_box(dovecot, with_subprocesses, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    with_subprocesses.rig.profile.env_file.write_text(f"MAIL_PASSWORD='{PASSWORD}'\nWRONG=wrong-password\n")
    return Mailbox(dovecot, with_subprocesses)


@pytest.fixture
def box(real_box, monkeypatch):
    async def call(program, arguments, failure):
        return imap._read_folder(*arguments)

    monkeypatch.setattr(mail_source, "call_in_subprocess", call)
    return real_box


def test_new_mail_comes_once_and_stays_unread(real_box, dovecot):
    real_box.receive("Old")
    real_box.start()
    real_box.receive("Grüße")
    (mail,) = real_box.watching.new()
    assert (mail["subject"], mail["from"], mail["text"]) == ("Grüße", "shop@example.org", "About Grüße")
    with dovecot.client() as client:
        client.select_folder(real_box.folder, readonly=True)
        assert len(client.search("UNSEEN")) == 2


def test_a_new_uidvalidity_repeats_nothing_and_loses_nothing(box, dovecot):
    box.receive("Ancient", days_ago=400)
    box.receive("Old")
    box.start()
    box.receive("Told")
    assert box.watching.new("subject") == ["Told"]
    box.receive("Just before")
    dovecot.renumber(box.folder)
    box.receive("Just after")
    assert box.watching.new("subject") == ["Just before", "Just after"]
    assert box.watching.new() == []
    box.receive("Later")
    assert box.watching.new("subject") == ["Later"]


def test_after_a_renumbering_mail_that_was_never_noted_is_not_new(box, dovecot, monkeypatch):
    monkeypatch.setattr(imap, "MAX_GONE", 2)
    box.receive("A", "B", "C", days_ago=30)
    box.receive("D")
    box.start()
    dovecot.renumber(box.folder)
    box.receive("New")
    assert box.watching.new("subject") == ["New"]


def test_filters_on_sender_and_subject(box):
    box.start(**{"from": "@shop\\.example", "subject": "invoice"})
    box.receive("Your INVOICE", "Our news", sender="Shop <a@shop.example>")
    box.receive("An invoice", sender="b@other.example")
    assert box.watching.check() == ["- Your INVOICE (from Shop <a@shop.example>)"]


def test_a_burst_is_read_in_steps_that_follow_at_once(box, monkeypatch):
    monkeypatch.setattr(imap, "_MAX_MAILS", 2)
    box.start(checked="daily at 07:00")
    box.receive("1", "2", "3")
    assert box.watching.new("subject") == ["1", "2"]
    assert box.watching.active_watcher.clock.is_due(datetime.now(UTC))
    assert box.watching.new("subject") == ["3"]


def test_odd_mails_stop_no_other(box):
    box.start()
    box.append(b'From: "a\r\nTo: <@\r\nMessage-ID: <[>\r\nDate: never\r\nSubject: caf\xc3\xa9\r\n\r\n\xff')
    box.append(
        b"Subject: html\r\nContent-Type: text/html; charset=koi8-r\r\n\r\n<p>\xc4\xc1</p><script>x</script>"
    )
    box.append(b"Subject: huge\r\n\r\n" + (b"x" * 78 + b"\r\n") * 15_000)
    odd, html, huge = box.watching.new()
    assert (odd["subject"], html["text"], huge["cut"]) == ("café", "да", True)


def test_a_wrong_password_is_a_failed_check(box):
    box.start(password="${WRONG}")
    assert "refused the login" in box.watching.trouble()


def test_a_wrong_folder_is_answered_with_those_that_there_are(box):
    box.start(url=f"{box.url}x")
    assert box.folder in box.watching.trouble().partition("The server has:")[2]


def test_a_certificate_that_is_not_trusted_is_a_failed_check(box, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    box.start()
    assert "certificate is not trusted" in box.watching.trouble()


def test_imap_on_another_machine_is_encrypted_before_the_login(box, dovecot, monkeypatch):
    monkeypatch.setattr(imap, "_LOOPBACK", ())
    monkeypatch.delenv("SSL_CERT_FILE")
    box.start(url=f"imap://127.0.0.1:{dovecot.plain_port}/INBOX")
    assert "certificate is not trusted" in box.watching.trouble()


def test_the_recipe(box):
    (entry,) = yaml.safe_load((ROOT / "examples/recipes/mail-invoices.yaml").read_text())["jobs"]
    box.start(**entry["schedule"] | {"url": box.url, "user": USER})
    box.receive("Hello", "Your receipt")
    assert box.watching.new("subject") == ["Your receipt"]


def test_a_check_by_hand_takes_no_mail_from_the_job(box):
    box.start()
    box.receive("Hello")
    assert box.watching.sight().lines == ["- Hello (from shop@example.org)"]
    assert box.watching.new("subject") == ["Hello"]


@pytest.mark.slow
@pytest.mark.timeout(200)
def test_a_server_that_never_stops_talking_is_a_failed_check(real_box):
    class Endless(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                while True:
                    self.request.sendall(b"* OK " + b"x" * 60_000 + b"\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Endless) as server:
        Thread(target=server.handle_request, daemon=True).start()
        real_box.watching.create(
            f"mail imap://127.0.0.1:{server.server_address[1]} user me password ${{WRONG}}"
        )
        real_box.watching.restart()
        real_box.watching.active_watcher._failures = 2
        real_box.watching.check()
    assert real_box.watching.rig.job().trouble.endswith(("1 GB of memory.", "within 60 s."))
