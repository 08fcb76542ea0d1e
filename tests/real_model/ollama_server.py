"""SmolLM2-135M-Instruct behind Ollama, on loopback."""

import subprocess
from pathlib import Path

from tests.real_model.llama_server import LlamaServer
from tests.support.ntfy_server import TOOLS, InstalledServer

# The model's own template has no place for tools. This one also begins the call, as the model is too small to.
# It shows each tool as a call, because the model copies a schema instead of filling it in.
_TEMPLATE = Path(__file__).with_name("tools.gotmpl").read_text()


class OllamaServer(InstalledServer):
    program, health = "ollama/bin/ollama", "/api/version"
    model = "smol"

    def __init__(self, context=4096):
        self.context = context

    def arguments(self):
        return ["serve"]

    def environment(self):
        return {
            "HOME": str(self.folder),
            "OLLAMA_HOST": f"127.0.0.1:{self.port}",
            "OLLAMA_CONTEXT_LENGTH": str(self.context),
            "OLLAMA_NO_CLOUD": "1",
        }

    def prepare(self):
        self.create(self.model)

    def create(self, name, *more_lines, template=_TEMPLATE):
        lines = [
            f"FROM {LlamaServer.weights}",
            f'TEMPLATE """{template}"""',
            "PARAMETER num_thread 1",
            "PARAMETER stop <|im_end|>",
            *more_lines,
        ]
        (self.folder / "Modelfile").write_text("\n".join(lines))
        command = [TOOLS / self.program, "create", name]
        subprocess.run(command, cwd=self.folder, env=self.environment(), check=True, capture_output=True)

    def kill(self):
        """Ollama ends the process that holds its model only if it is asked to stop."""
        self.process.terminate()
        self.process.wait()
