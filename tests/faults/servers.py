"""Redis and the chat, on the hub of the private network."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from http.server import ThreadingHTTPServer

import redis

from console.up.private_redis import find_server
from tests.faults.network import HUB, HUB_ADDRESS
from tests.support.waiting import until
from tests.support.webhook import Webhook


class DurableRedis:
    """Services reach it over the network, and the test by its socket."""

    def __init__(self, network):
        # pytest's own folders can be too long for a socket.
        self._folder = tempfile.mkdtemp(prefix="wl-", dir="/tmp")
        password, socket = secrets.token_hex(16), f"{self._folder}/redis.sock"
        self.url = f"redis://:{password}@{HUB_ADDRESS}:6379/0"
        self.socket_url = f"unix://:{password}@{socket}"
        self.client = redis.Redis.from_url(self.socket_url, decode_responses=True)
        options = f"--bind {HUB_ADDRESS} --unixsocket {socket} --requirepass {password}"
        durable = "--appendonly yes --appendfsync always --maxmemory-policy noeviction"
        self._command = network.command(HUB, find_server(), *options.split(), *durable.split(), "--save", "")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(AttributeError):  # never started
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self._folder)

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=subprocess.DEVNULL)
        until(self._answers, what="Redis answers")

    def _answers(self):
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


class Chat(Webhook):
    def __init__(self, network):
        super().__init__()
        self._server, self.base = move_to_hub(self._server, network, 8080)
        self.target = f"webhook:{self.base}/hook"
