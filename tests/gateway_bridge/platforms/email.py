"""A real Mailpit, behind a relay that makes a single send fail."""

import re
import secrets
import select
import socket
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

from tests.gateway_bridge.platforms.conformance import (
    PROXY_LIMIT,
    Fault,
    Harness,
    Seen,
    once_per_process,
    seen_file,
    shown_by_type,
)
from tests.gateway_bridge.platforms.matrix import shown
from tests.support.mailpit import Mailpit


class Mail(Harness):
    faults = frozenset({Fault.SERVER_ERROR, Fault.LOST_ANSWER, Fault.BAD_TOKEN, Fault.TOO_LARGE})
    takes_files, max_file_size = True, 18 * 2**20
    size_limit = None
    secrets = (Mailpit.password, "an-old-password")

    def __enter__(self):
        self.server, self._planned = once_per_process(Mailpit), []
        relay = self._relay

        class Handler(BaseRequestHandler):
            def handle(self):
                relay(self.request)

        self._listener = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.port = self._listener.server_address[1]
        Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        self.address = f"{secrets.token_hex(6)}@example.org"
        self.sign_in(self.server.password)
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    def sign_in(self, password):
        self.target, self.missing = f"email:{self.address}", "email:nobody@elsewhere.example"
        self.other_spelling = self.target.replace("example.org", "Example.ORG")
        self.credentials = {
            **self.server.credentials,
            "EMAIL_SMTP_PORT": str(self.port),
            "EMAIL_PASSWORD": password,
        }

    def inject(self, fault, after=0):
        if fault is Fault.BAD_TOKEN:
            self.sign_in(self.secrets[1])
        elif fault is Fault.TOO_LARGE:
            self.size_limit = PROXY_LIMIT
        else:
            self._planned += [*[None] * after, fault]

    def seen(self):
        found = []
        for mail in self.server.mails(self.address):
            body = mail.get_body(("html", "plain"))
            rich, text = body.get_content_subtype() == "html", body.get_content().replace("\r\n", "\n")
            if text.strip():
                found.append(Seen(shown(text) if rich else text, rich=rich))
            for file in mail.iter_attachments():
                shown_as = shown_by_type(file.get_content_type())
                found.append(seen_file(file.get_filename(), file.get_payload(decode=True), shown_as))
        return found

    def _relay(self, client):
        fault = self._planned.pop(0) if self._planned else None
        with socket.create_connection(("127.0.0.1", self.server.smtp_port)) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                announced = re.match(rb"(?i)MAIL FROM.* SIZE=(\d+)", data)
                if announced and self.size_limit and int(announced[1]) > self.size_limit:
                    client.sendall(b"552 5.3.4 Message size exceeds fixed limit\r\n")
                elif fault is Fault.SERVER_ERROR and data.upper().startswith(b"MAIL FROM"):
                    client.sendall(b"451 4.3.0 Try again later\r\n")
                elif self.drops(data) or (
                    fault is Fault.LOST_ANSWER and source is server and b"queued" in data
                ):
                    return
                else:
                    (client if source is server else server).sendall(data)


HARNESSES = [Mail]
