"""A scripted model on loopback. It speaks OpenAI's and Anthropic's protocols, and refuses what they refuse."""

import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

TOKENS_IN, TOKENS_OUT = 100, 20


@dataclass
class Call:
    """A step that calls a tool."""

    name: str
    arguments: object = field(default_factory=dict)
    text: str | None = None


@dataclass
class Fail:
    """A step that is an HTTP error."""

    status: int
    message: str = "overloaded"


@dataclass
class Request:
    body: dict
    key: str
    path: str

    @property
    def anthropic(self):
        return self.path.startswith("/v1/messages")

    @property
    def model(self):
        return self.body["model"]

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    def said(self, role):
        return [message["content"] for message in self.body["messages"] if message["role"] == role]

    def fault(self):
        if not all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in self.tools):
            return "invalid tool name"
        if len(set(self.tools)) < len(self.tools):
            return "tool names must be unique"
        if self.anthropic:
            return None if "max_tokens" in self.body else "max_tokens: field required"
        messages = self.body["messages"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls") or []]
        answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        return None if asked == answered else "each tool call must be followed by its result"


class ScriptedModel:
    """`script(*steps)`: each request takes the next step, and the last one repeats.

    A step is a reply's text, a Call, a Fail, a whole body, or a function of the request that returns one.
    """

    def __init__(self):
        self.requests, self._steps, self.closing = [], ["done"], Event()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.answer(*outer._listing(self.path))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
                key = self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or bearer
                status, reply = outer._answer(Request(body, key, self.path))
                return self.answer(status, reply, stream=status == 200 and body.get("stream"))

            def answer(self, status, body, stream=False):
                data = (_as_stream(body) if stream else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self, more=""):
        return f"model: {{default: small, base_url: '{self.url}', retry_delay: 0.01, {more}}}\n"

    def script(self, *steps):
        self._steps = list(steps)

    def hang(self, _request):
        self.closing.wait()
        return "too late"

    @property
    def results(self):
        """What the tools answered in the latest run."""
        return self.requests[-1].said("tool")

    def _listing(self, path):
        return 200, {"object": "list", "data": [{"id": "small"}, {"id": "big"}], "has_more": False}

    def _next_step(self):
        return self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]

    def _answer(self, request):
        if "messages" not in request.body:  # Hermes asks whether this is an Ollama
            return 404, {}
        self.requests.append(request)
        step = self._next_step()
        step = Fail(400, request.fault()) if request.fault() else step(request) if callable(step) else step
        if isinstance(step, dict):
            return 200, step
        if isinstance(step, Fail):
            return step.status, {"type": "error", "error": {"type": "api_error", "message": step.message}}
        call_id = f"call_{len(self.requests)}"
        return 200, (anthropic_reply if request.anthropic else openai_reply)(step, call_id) | {
            "id": "r",
            "model": request.model,
        }


def openai_reply(step, call_id):
    message, reason = {"role": "assistant", "content": step}, "stop"
    if isinstance(step, Call):
        arguments = step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)
        call = {"id": call_id, "type": "function", "function": {"name": step.name, "arguments": arguments}}
        message, reason = {"role": "assistant", "content": step.text, "tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"object": "chat.completion", "created": 1_800_000_000, "choices": [choice], "usage": usage}


def _as_stream(body):
    """A reply as server-sent events."""
    if body.get("type") == "message":
        return _as_anthropic_stream(body)
    (choice,) = body["choices"]
    calls = [{"index": n, **call} for n, call in enumerate(choice["message"].get("tool_calls", ()))]
    delta = choice["message"] | ({"tool_calls": calls} if calls else {})
    chunks = (
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}], "usage": None},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    )
    events = (json.dumps(body | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks)
    return "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))


def _as_anthropic_stream(body):
    events = [{"type": "message_start", "message": body | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(body["content"]):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": body["stop_reason"]}
    events += [{"type": "message_delta", "delta": delta, "usage": body["usage"]}, {"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def anthropic_reply(step, call_id):
    block, reason = {"type": "text", "text": step}, "end_turn"
    if isinstance(step, Call):
        block, reason = (
            {"type": "tool_use", "id": call_id, "name": step.name, "input": step.arguments},
            "tool_use",
        )
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    return {"type": "message", "role": "assistant", "content": [block], "stop_reason": reason, "usage": usage}
