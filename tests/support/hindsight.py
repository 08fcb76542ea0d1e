"""A stand-in for the hosted Hindsight. `tests/examples/with-hindsight` runs the same tests against the real server."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

KEY = "the-hindsight-key"
# An entry from which this stand-in extracts no fact, as a language model may.
NO_FACT = "Hmm."
_NOT_FOUND = 404, {"detail": "Not Found"}
_FEATURES = (
    *("observations", "mcp", "worker", "bank_config_api", "bank_llm_health", "file_upload_api"),
    *("document_export_api", "document_import_api", "audit_log", "llm_trace", "store_document_text"),
)


class _HindsightHandler(BaseHTTPRequestHandler):
    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, reply = self.route(body)
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass

    def route(self, body):
        url = urlsplit(self.path)
        if url.path == "/version":
            return 200, {"api_version": "1.2.0", "features": dict.fromkeys(_FEATURES, True)}
        match = re.fullmatch(r"/v1/default/banks/([^/]+)/(.+)", url.path)
        if not match:
            return _NOT_FOUND
        if self.headers.get("Authorization") != f"Bearer {KEY}":
            return 401, {"detail": "Authentication failed: Invalid API key"}
        bank, route = match.groups()
        if route == "memories":
            self.server.banks.setdefault(bank, {}).update(
                {item["document_id"]: item for item in body["items"]}
            )
            return 200, {"success": True, "bank_id": bank, "items_count": len(body["items"]), "async": False}
        if route == "memories/recall" and not re.search(r"\w", body["query"]):
            return 422, {"detail": "query must contain at least one word character after normalization"}
        documents = self.server.banks.get(bank)
        if documents is None:
            return _NOT_FOUND
        if route == "memories/recall":
            facts = [
                {"id": name, "text": item["content"], "document_id": name, "tags": item.get("tags")}
                for name, item in documents.items()
            ]
            return 200, {"results": facts}
        if route == "documents":
            return _search(documents, parse_qs(url.query))
        return self.document(bank, route.removeprefix("documents/"))

    def document(self, bank, name):
        documents = self.server.banks[bank]
        if name not in documents:
            return _NOT_FOUND
        if self.command == "DELETE":
            del documents[name]
            return 200, {"success": True, "message": "", "document_id": name, "memory_units_deleted": 1}
        text = documents[name]["content"]
        times = {"created_at": "", "updated_at": "", "content_hash": ""}
        facts = int(text != NO_FACT)
        return 200, {"id": name, "bank_id": bank, "original_text": text, "memory_unit_count": facts, **times}


def _search(documents, query):
    (part,) = query["q"]
    items = [
        {"id": name}
        for name, item in documents.items()
        if part.lower() in f"{name}\n{item['content']}".lower()
        and set(query["tags"]) <= set(item.get("tags") or ())
    ]
    return 200, {"items": items, "total": len(items), "limit": 100, "offset": 0}


@contextmanager
def hindsight_stand_in():
    """Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _HindsightHandler) as server:
        server.banks = {}
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
