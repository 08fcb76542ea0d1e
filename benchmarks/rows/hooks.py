"""How long a signed hook waits for its answer at 100 requests a second, beside a server that only flushes the body."""

import hmac
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row, percentile
from benchmarks.stage import Stage, check, free_port
from wakeline.config.home import write_private

_RATE = 100
_SECRET = "the benchmark's secret"
_BODY = json.dumps({"ref": "refs/heads/main", "commits": [{"message": "word " * 80}] * 20}).encode()
_HEADERS = {
    "Content-Type": "application/json",
    "X-Hub-Signature-256": "sha256=" + hmac.digest(_SECRET.encode(), _BODY, "sha256").hex(),
}


class _BareServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _BareServer

    def do_POST(self) -> None:
        with (self.server.folder / self.headers["X-GitHub-Delivery"]).open("wb") as file:
            file.write(self.rfile.read(len(_BODY)))
            file.flush()
            os.fsync(file.fileno())
        self.send_response(202)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def _waits(port: int, path: str, numbers: range) -> list[float]:
    """The milliseconds from when each request was due to its answer. A slow answer delays no other request."""
    start = time.monotonic() + 0.1

    def send(number: int, due: float) -> float:
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("POST", path, _BODY, _HEADERS | {"X-GitHub-Delivery": str(number)})
            status = connection.getresponse().status
        check(status == 202, f"A hook was answered with {status}.")
        return (time.monotonic() - due) * 1000

    with ThreadPoolExecutor(64) as threads:
        answers = []
        for place, number in enumerate(numbers):
            due = start + place / _RATE
            time.sleep(max(0, due - time.monotonic()))
            answers.append(threads.submit(send, number, due))
        return [answer.result() for answer in answers]


def measure(stage: Stage) -> Row:
    # As many as may wait, so that none is refused if the worker falls behind.
    count, port = stage.size(1000, 200), free_port()
    wakeline = Deployment(stage, retention={"runs_per_job": 2 * count})
    write_private(wakeline.profile.env_file, f'HOOK_SECRET="{_SECRET}"\n')
    wakeline.up({"WAKELINE_HOOKS_PORT": str(port)})
    entry = {"schedule": "hook secret ${HOOK_SECRET}", "text": "{{ payload.ref }}", "overlap": "allow"}
    (job_id,) = wakeline.add("hook", 1, entry)
    path = json.loads(wakeline.command("cron", "hook", job_id, "--json")[1])["path"]
    _waits(port, path, range(1))  # the first request loads the web libraries
    wakeline.await_runs(1)
    ours = _waits(port, path, range(1, count + 1))
    wakeline.await_runs(count + 1)
    wakeline.succeeded(count + 1)
    with _BareServer(stage.folder()) as bare:
        theirs = _waits(bare.server_port, "/", range(count))
        bare.shutdown()
    comparisons = [
        Comparison(
            work=f"Answer to a signed hook at {_RATE} a second, p{percent}",
            unit="ms",
            ours=[percentile(ours, percent)],
            peers={"A server that only flushes the body": [percentile(theirs, percent)]},
            goal="times as much at most",
            target=1,
            enough=50,
        )
        for percent in (50, 99)
    ]
    return Row(comparisons=comparisons)
