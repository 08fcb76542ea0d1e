"""The CPU cost of feeds that do not change, beside asking for each with curl just as often."""

import resource
import ssl
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row
from benchmarks.stage import Stage, check, until
from benchmarks.usage import cpu_shares, with_descendants

_MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
)
_POLL = 'for n in $(seq "$0"); do curl -sf --cacert "$1" -H "If-None-Match: 30" "$2/$n" || exit; done'


class _Feeds(ThreadingHTTPServer):
    """Serves a feed at every path, over HTTPS. Its ETag is its number of entries."""

    request_queue_size = 1024

    def __init__(self, certificate: Path, key: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.answers: Counter[int] = Counter()
        Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _Feeds

    def do_GET(self) -> None:
        count = 30
        status, body = 304, ""
        if self.headers["If-None-Match"] != str(count):
            entries = "".join(f"<item><title>{n}</title><guid>urn:{n}</guid></item>" for n in range(count))
            status, body = 200, f'<rss version="2.0"><channel>{entries}</channel></rss>'
        self.server.answers[status] += 1
        self.send_response(status)
        self.send_header("ETag", str(count))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(stage: Stage) -> Row:
    count, every = stage.size(500, 20), stage.size(900, 36)
    folder = stage.folder()
    certificate, key, trusted = folder / "cert.pem", folder / "key.pem", folder / "trusted.pem"
    stage.run([*_MAKE_CERTIFICATE.split(), "-out", certificate, "-keyout", key])
    # With the machine's own certificates, loading the file costs what it does in real use.
    trusted.write_text(certificate.read_text() + Path("/etc/ssl/certs/ca-certificates.crt").read_text())
    watching, idle = Deployment(stage).up({"SSL_CERT_FILE": str(trusted)}), Deployment(stage).up()
    with _Feeds(certificate, key) as feeds:
        for number in range(count):
            watching.add(
                f"feed-{number}", 1, {"schedule": f"feed {feeds.url}/{number} every {every}s", "text": "New:"}
            )

        def have_baselines() -> bool:
            stored = watching.store.watchers.of_queues(["default"])
            return sum(bool(watched.baseline) for watched in stored) == count

        until(have_baselines, "the first checks", seconds=600, pause=3)
        feeds.answers.clear()
        busy, bare = cpu_shares(
            [with_descendants(watching.processes), with_descendants(idle.processes)], every
        )
        check(feeds.answers.keys() == {304}, "A request was not conditional.")
        check(feeds.answers[304] >= count, "Not every feed was checked.")
        check(not watching.run_count(), "A watcher fired with no change.")
        before = _children_seconds()
        stage.run(["/bin/sh", "-c", _POLL, str(count), trusted, feeds.url])
        polling = 100 * (_children_seconds() - before) / every
        feeds.shutdown()
    comparison = Comparison(
        work=f"CPU of {count} unchanged feeds over HTTPS, every {every} s",
        unit="% of a core",
        ours=[busy - bare],
        peers={"A `curl` command for each": [polling]},
        goal="times less",
        target=10,
        enough=1,
    )
    return Row(comparisons=[comparison])
