"""SmolLM2-135M-Instruct behind llama.cpp's OpenAI-compatible server, on loopback."""

import os
from pathlib import Path

import pytest

from tests.support.ntfy_server import TOOLS, InstalledServer

needs_real_model = pytest.mark.skipif(
    os.environ.get("TEST_REAL_MODEL") != "1", reason="needs tests/run --real-model"
)


class LlamaServer(InstalledServer):
    program, health = "llama/bin/llama-server", "/health"
    model, weights = "smol", TOOLS / "smollm2" / "q8.gguf"

    def arguments(self):
        settings = {
            "--model": self.weights,
            "--alias": self.model,
            "--host": "127.0.0.1",
            "--port": self.port,
            # The model's own template has no place for tools.
            "--chat-template-file": Path(__file__).with_name("tools.jinja"),
            "--ctx-size": 4096,
            "--parallel": 1,
            # Its threads spin while they wait for each other, which is slow beside other tests.
            "--threads": 1,
            "--temp": 0,
        }
        switches = ["--jinja", "--offline", "--no-webui", "--metrics", "--no-cache-prompt"]
        return [*switches, *(str(word) for pair in settings.items() for word in pair)]

    def tokens(self):
        """In and out since the start, by the server's own count. Without a prompt cache, it counts them all."""
        lines = self.client.get("/metrics").raise_for_status().text.splitlines()
        metrics = dict(line.split() for line in lines if line.startswith("llamacpp:"))
        return int(metrics["llamacpp:prompt_tokens_total"]), int(metrics["llamacpp:tokens_predicted_total"])
