"""Redis and the chat, on the hub of the private network."""

import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

import redis

from console.up.private_redis import find_server
from tests.faults.network import HUB, HUB_ADDRESS
from tests.support.waiting import until
from tests.support.webhook import Webhook

HOME_PATH = "/home"
_REDIS_PORT = 6379


class DurableRedis:
    """Services reach it over the network, and the test by its socket."""

    def __init__(self, network, clock=None):
        # pytest's own folders can be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="wl-", dir="/tmp"))
        self.clock, self.program = clock, find_server()
        password, socket = secrets.token_hex(16), self.folder / "redis.sock"
        self.url = f"redis://:{password}@{HUB_ADDRESS}:{_REDIS_PORT}/0"
        self.socket_url = f"unix://:{password}@{socket}"
        self.client = redis.Redis.from_url(self.socket_url, decode_responses=True)
        options = f"--bind {HUB_ADDRESS} --unixsocket {socket} --requirepass {password}"
        options += " --appendonly yes --appendfsync always --maxmemory-policy noeviction"
        options += " --enable-debug-command local"
        variables = []
        if clock:
            variables = [f"{name}={value}" for name, value in clock.variables.items()]
            # That thread sleeps until a time on the kernel's clock, and would spin when its own is behind.
            options += " --jemalloc-bg-thread no"
        self._command = network.command(HUB, "env", *variables, self.program, *options.split(), "--save", "")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(AttributeError):  # never started
            self.stop(signal.SIGKILL)
        shutil.rmtree(self.folder)

    def start(self, port=_REDIS_PORT):
        """With port 0, only the test reaches it. Raises ChildProcessError if it refuses to start."""
        command = [*self._command, "--port", str(port)]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        until(self._answers, what="Redis answers")

    def stop(self, signal_number):
        self.process.send_signal(signal_number)
        self.process.wait(60)

    def _answers(self):
        if self.process.poll() is not None:
            raise ChildProcessError(f"Redis ended with code {self.process.returncode}")
        with suppress(redis.ConnectionError, redis.TimeoutError):
            return self.client.ping()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # every chat may send at once

    def server_bind(self):
        self.socket.bind(self.server_address)  # the inherited one also looks up a name

    def handle_error(self, *_):
        """Senders are killed in the middle of requests."""


def move_to_hub(server, network, port):
    """Returns a server like the given one, and its address."""
    server.server_close()
    moved = network.call_on(HUB, lambda: _Server((HUB_ADDRESS, port), server.RequestHandlerClass))
    return moved, f"http://{HUB_ADDRESS}:{port}"


class _Received(list):
    """Keeps each post as its body, with its id, its path and the time at which it came."""

    def append(self, post):
        facts = {"key": post.headers["Idempotency-Key"], "path": post.path, "at": time.time()}
        super().append(post.body | facts)


def _is_question(post):
    """A webhook has no buttons, so a question ends with the commands that answer it."""
    return post["status"] == "notice" and "\nApprove: /approve " in post["text"]


class Chat(Webhook):
    def __init__(self, network):
        super().__init__()
        self._server, self.base = move_to_hub(self._server, network, 8080)
        self.target = f"webhook:{self.base}/hook"
        self.home = f"webhook:{self.base}{HOME_PATH}"
        self.posts = _Received()

    def messages(self):
        return [post for post in self.posts if post["status"] != "notice"]

    def notices(self):
        """Questions are left out, because they report nothing about their job."""
        return [post for post in self.posts if post["status"] == "notice" and not _is_question(post)]

    def questions(self):
        return [post for post in self.posts if _is_question(post)]
