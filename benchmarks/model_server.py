"""A model on loopback that speaks OpenAI's protocol, gives one fixed reply, and keeps the requests."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from benchmarks.stage import Stage

REPLY = "Good morning to you."


class ModelServer(ThreadingHTTPServer):
    def __init__(self, stage: Stage) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[dict[str, Any]] = []
        Thread(target=self.serve_forever, daemon=True).start()
        stage.callback(self.server_close)
        stage.callback(self.shutdown)


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":  # Hermes asks whether this is an Ollama
            self.send_error(404)
            return
        self.server.requests.append(request)
        reply = {"id": "reply", "created": 1, "model": request["model"]}
        choice = {"index": 0, "finish_reason": "stop"}
        message = {"role": "assistant", "content": REPLY}
        if request.get("stream"):
            chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
            self._send("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
        else:
            whole = reply | {"object": "chat.completion", "choices": [choice | {"message": message}]}
            self._send("application/json", json.dumps(whole))

    def _send(self, content_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass
