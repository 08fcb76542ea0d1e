"""A real ntfy on loopback, and the way in which every server from tests/install-servers is run."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"
_PASSWORD_HASH = (
    "$2a$10$zrS0DDOwRZws2RlKT5llZePddBN2RVTO.yc.Bdp3voVETGnAHavDW"  # bcrypt of NtfyServer.password
)


def free_port():
    """Below the range that the system hands out, so that no connection takes it while its server is down."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 10_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]


def installed(program):
    """The path of a program under .tools. Without it the test is skipped."""
    if not (TOOLS / program).exists():
        notice = f"{program.partition('/')[0]} is not installed. Run tests/install-servers."
        if os.environ.get("CI", "").lower() == "true":  # a skip would hide that nothing was tested
            pytest.fail(notice, pytrace=False)
        pytest.skip(notice)
    return TOOLS / program


class InstalledServer:
    """A subclass names its `program` under .tools and its `health` path, and gives its `arguments()`."""

    def __enter__(self):
        installed(self.program)
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="wl-server-")), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)
        try:
            self.start()
            self.prepare()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()
        shutil.rmtree(self.folder)

    def prepare(self):
        """Runs once, when the server first answers."""

    def environment(self):
        """Empty: these servers read settings from it, such as a relay or a proxy."""
        return {}

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [TOOLS / self.program, *self.arguments()],
                cwd=self.folder,
                env=self.environment(),
                stdout=log,
                stderr=log,
            )
        until(self._answers, 180)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def _answers(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx2.TransportError):
            return self.client.get(self.health).is_success


class NtfyServer(InstalledServer):
    """Anyone may use a topic, except that `private-*` needs the account. It takes attachments of up to 15 MB."""

    program, health = "ntfy/bin/ntfy", "/v1/health"
    user, password, token = "bot", "ntfy-password", "tk_" + "wakeline".ljust(29, "0")

    def __init__(self, **settings):
        self._settings = {"visitor-request-limit-burst": 100_000, **settings}

    def arguments(self):
        settings = {
            "listen-http": f"127.0.0.1:{self.port}",
            "cache-file": "cache.db",
            "base-url": self.url,
            "attachment-cache-dir": "attachments",
            "auth-file": "auth.db",
            "auth-users": [f"{self.user}:{_PASSWORD_HASH}:user"],
            "auth-tokens": [f"{self.user}:{self.token}"],
            "auth-access": ["*:private-*:deny", f"{self.user}:private-*:rw"],
            **self._settings,
        }
        (self.folder / "server.yml").write_text(json.dumps(settings))
        return ["serve", "--config", "server.yml"]

    def messages(self, topic):
        answer = self.client.get(f"/{topic}/json?poll=1", headers={"Authorization": f"Bearer {self.token}"})
        return [json.loads(line) for line in answer.raise_for_status().content.splitlines()]
