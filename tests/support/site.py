"""A web server on loopback, whose pages a test sets."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def serving(tls=None, host="127.0.0.1"):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self)
            status, headers, body = server.pages.get(self.path, (404, {}, b"gone"))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for data in [body] if isinstance(body, bytes) else body:
                self.wfile.write(data)

        def log_message(self, *_):
            pass

    def page(body=b"hello", kind="text/plain", path="/", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        server.pages[path] = (status, headers | ({"Content-Type": kind} if kind else {}), body)
        return f"http://{server.place}{path}"

    with ThreadingHTTPServer((host, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.pages, server.page = [], {}, page
        server.place = f"{host}:{server.server_port}"
        server.handle_error = lambda *_: None
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
