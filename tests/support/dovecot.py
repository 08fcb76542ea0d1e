"""A real Dovecot on loopback, with one user and a certificate of its own."""

import grp
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from imapclient import IMAPClient

from tests.support.ntfy_server import free_port
from tests.support.waiting import until

USER, PASSWORD = "me@example.org", "correct horse battery"
_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
auth_failure_delay = 0
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
mail_location = maildir:{folder}/mail
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}
}}
"""


class Dovecot(ExitStack):
    def __init__(self):
        super().__init__()
        program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program or not subprocess.check_output([program, "--version"]).startswith(b"2.3"):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("It needs dovecot-imapd 2.3.")
        # Dovecot does not keep mail as root, and its user must be able to reach the folder.
        account = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        os.chown(folder, account.pw_uid, account.pw_gid)
        self.port, self.plain_port, self.certificate = free_port(), free_port(), folder / "cert.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        group = grp.getgrgid(account.pw_gid).gr_name
        ports = {"port": self.port, "plain_port": self.plain_port}
        (folder / "conf").write_text(
            _SETTINGS.format(folder=folder, user=account.pw_name, group=group, **ports)
        )
        server = self.enter_context(subprocess.Popen([program, "-F", "-c", folder / "conf"]))
        self.callback(server.terminate)
        until(self._listens, what="Dovecot listens")

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.plain_port)) == 0

    @contextmanager
    def client(self):
        tls = ssl.create_default_context(cafile=self.certificate)
        with IMAPClient("127.0.0.1", self.port, ssl_context=tls) as client:
            client.login(USER, PASSWORD)
            yield client

    def renumber(self, folder):
        """Makes the folder anew with the same mails in reverse order, as a move to another server may."""
        with self.client() as client:
            old = client.select_folder(folder)[b"UIDVALIDITY"]
            mails = client.fetch(client.search(), ["BODY.PEEK[]", "INTERNALDATE"])
            client.close_folder()
            client.delete_folder(folder)
            client.create_folder(folder)
            for _, mail in sorted(mails.items(), reverse=True):
                client.append(folder, mail[b"BODY[]"], msg_time=mail[b"INTERNALDATE"])
            assert client.select_folder(folder)[b"UIDVALIDITY"] != old
