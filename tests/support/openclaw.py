"""A stand-in for the chat route of an OpenClaw gateway, with a scripted model's steps for its agent's turns."""

import json
import re
import select
import uuid
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

TOKEN = "openclaw-gateway-token"
HANG, DROP, CRASH = "<hang until the caller leaves>", "<drop the connection>", "<the turn raises>"
_AGENTS = {"openclaw": "main", "openclaw/default": "main", "openclaw/main": "main", "openclaw/ops": "ops"}
_RESERVED = re.compile(r"(agent:[^:]+:)?(subagent|cron|acp):")


@dataclass
class AgentTurn:
    agent: str
    model: str | None
    session: str
    earlier: list
    system: str
    message: str


class OpenClaw:
    """`script(*replies)`: each turn takes the next, and the last one repeats."""

    def __init__(self):
        self.enabled, self.usage, self.turns, self.aborted = True, (900, 30), [], Event()
        self.sessions, self._replies = defaultdict(list), ["done"]
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if not outer.enabled or self.path != "/v1/models":
                    return self.answer(200, "<!doctype html><title>OpenClaw Control</title>")
                return self.refused() or self.answer(200, {"data": [{"id": name} for name in _AGENTS]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not outer.enabled or self.path != "/v1/chat/completions":
                    return self.answer(404, "Not Found")
                if self.refused():
                    return None
                try:
                    reply = outer._turn(body, self.headers)
                except ValueError as error:
                    return self.error(400, str(error), "invalid_request_error")
                if reply == HANG:
                    select.select([self.connection], [], [], 120)
                    return outer.aborted.set()
                if reply == CRASH:
                    return self.error(500, "internal error", "api_error")
                text = "No response from OpenClaw." if reply in ("", "NO_REPLY") else reply
                choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                usage = dict(zip(("prompt_tokens", "completion_tokens"), outer.usage, strict=True))
                return reply == DROP or self.answer(200, {"choices": [choice], "usage": usage})

            def refused(self):
                wrong = self.headers.get("Authorization") != f"Bearer {TOKEN}"
                return wrong and self.error(401, "Unauthorized", "unauthorized")

            def error(self, status, message, kind):
                return self.answer(status, {"error": {"message": message, "type": kind}})

            def answer(self, status, body):
                data = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)
                return True

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        self._replies = list(replies)

    def _turn(self, body, headers):
        said = {message["role"]: message["content"] for message in body["messages"]}
        if body["model"] not in _AGENTS:
            raise ValueError("Invalid `model`. Use `openclaw` or `openclaw/<agentId>`.")
        if not said.get("user"):
            raise ValueError("Missing user message in `messages`.")
        agent, named = _AGENTS[body["model"]], headers.get("x-openclaw-session-key", "")
        if _RESERVED.match(named):
            raise ValueError("`x-openclaw-session-key` cannot use reserved internal session namespaces.")
        own = f"openai-user:{body['user']}" if body.get("user") else f"openai:{uuid.uuid4()}"
        session = named or f"agent:{agent}:{own}"
        earlier, model = self.sessions[session], headers.get("x-openclaw-model")
        self.turns.append(AgentTurn(agent, model, session, list(earlier), said.get("system"), said["user"]))
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        earlier += [said["user"], reply]
        return reply
