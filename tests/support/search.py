"""Stand-ins for the search services, on loopback. Each refuses what the real one refuses."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

KEY = "search-key-0123456789"

# Python loads this in the subprocess of ddgs. It leaves the library one engine, with the stand-in as its address.
_ONLY_THE_STAND_IN = """
import os
try:
    from ddgs.engines import ENGINES
    engine = ENGINES["text"]["duckduckgo"]
    engine.search_url = "{url}/html/"
    engine.name = "stand-in"
    ENGINES["text"] = {{"duckduckgo": engine}}
except BaseException:
    os._exit(1)
"""


class SearchStandIn:
    def __init__(self, provider):
        self.provider = provider
        self.results = [("Tea & prices", "https://news.test/tea?a=1&copy=2", "Tea is dearer.")]
        self.queries = []  # those that were answered
        self.headers = []  # of every request
        self.next_answers = []  # (status, body) pairs, which are given first
        self.formats = ["html", "json"]  # of SearXNG, which comes with html alone
        self.failed_engines = []
        self.credits = 1000
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                stand_in.headers.append(self.headers)
                if stand_in.next_answers:
                    status, answer = stand_in.next_answers.pop(0)
                else:
                    status, answer = getattr(stand_in, f"_{provider}")(self, urlsplit(self.path))
                data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(data)))
                if status == 302:
                    self.send_header("Location", "/login")
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, key=KEY):
        """The value of `agent.search`."""
        if self.provider == "searxng":
            return f"{{provider: searxng, url: '{self.url}'}}"
        return f"{{provider: {self.provider}, url: '{self.url}', api_key: '{key}'}}"

    def replace_engines_of_ddgs(self, folder, monkeypatch):
        (folder / "sitecustomize.py").write_text(_ONLY_THE_STAND_IN.format(url=self.url))
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv(
            "DDGS_PROXY", self.url
        )  # so nothing leaves this machine even if that file is not loaded

    def _brave(self, request, url):
        def error(status, code, detail):
            return status, {
                "type": "ErrorResponse",
                "error": {"status": status, "code": code, "detail": detail},
            }

        if (request.command, url.path) != ("GET", "/res/v1/web/search"):
            return 404, "Not Found"
        if request.headers["X-Subscription-Token"] != KEY:
            return error(422, "SUBSCRIPTION_TOKEN_INVALID", "The provided subscription token is invalid.")
        given = dict(parse_qsl(url.query))
        query = given.get("q", "")
        fits = 0 < len(query) <= 400 and len(query.split()) <= 50 and 1 <= int(given.get("count", 20)) <= 20
        if not fits or request.headers.get("Accept", "*/*") not in ("application/json", "*/*"):
            return error(422, "VALIDATION", "Unable to validate request parameter(s)")
        if not self.credits:
            return error(429, "QUOTA_LIMITED", "Request quota limit exceeded for plan.")
        self.queries.append(query)
        marked = "{}" if given.get("text_decorations") == "false" else "<strong>{}</strong>"
        results = [
            {"title": title.replace("&", "&amp;"), "url": link, "description": marked.format(text)}
            for title, link, text in self.results
        ]
        answer = {"type": "search", "query": {"original": query}}
        if results:
            answer["web"] = {"type": "search", "results": results}
        return 200, answer

    def _tavily(self, request, url):
        if (request.command, url.path) != ("POST", "/search"):
            return 404, {"detail": "Not Found"}
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"detail": {"error": "Unauthorized: missing or invalid API key."}}
        if request.headers["Content-Type"] != "application/json":
            return 422, {"detail": [{"msg": "Input should be a valid dictionary"}]}
        given = json.loads(request.body)
        if not 0 < len(given["query"]) <= 400 or not 0 <= given.get("max_results", 5) <= 20:
            return 400, {"detail": {"error": "Invalid query or max_results."}}
        if not self.credits:
            return 432, {"detail": {"error": "This request exceeds your plan's set usage limit."}}
        self.queries.append(given["query"])
        results = [
            {"title": title, "url": link, "content": text, "score": 0.9} for title, link, text in self.results
        ]
        return 200, {"query": given["query"], "results": results}

    def _searxng(self, request, url):
        given = dict(parse_qsl(url.query))
        if url.path != "/search":
            return 404, "<html>Page not found</html>"
        if given.get("format", "html") not in self.formats:
            return 403, "<html>Forbidden</html>"
        if given.get("format") != "json":
            return 200, "<html>Results</html>"
        if not given.get("q"):
            return 400, {"error": "No query"}
        self.queries.append(given["q"])
        results = [
            {"title": title, "url": link, "content": text, "publishedDate": None}
            for title, link, text in self.results
        ]
        return 200, {"query": given["q"], "results": results, "unresponsive_engines": self.failed_engines}

    def _ddgs(self, request, url):
        """DuckDuckGo's HTML page, which answers 202 to a client that it takes for a bot."""
        if (request.command, url.path) != ("POST", "/html/") or not self.credits:
            return 202, "<html>Please complete the challenge.</html>"
        self.queries.append(dict(parse_qsl(request.body))["q"])
        blocks = [
            f'<div class="result__body"><h2>{title}</h2><a href="{link.replace("&", "&amp;")}">{text}</a></div>'
            for title, link, text in self.results
        ]
        return 200, f"<html><body>{''.join(blocks)}</body></html>"
