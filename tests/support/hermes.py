"""The real Hermes Agent, in a scratch home, with a scripted model and no way off this machine."""

import json
import os
import socket
import subprocess
from pathlib import Path

from tests.support.ntfy_server import InstalledServer, installed

PROGRAM = "hermes/bin/hermes"


class HermesHome:
    """`user_home` stands for its user's HOME. Calling it runs the `hermes` command."""

    def __init__(self, user_home, model):
        self.user_home, self.root = user_home, user_home / ".hermes"
        self.root.mkdir()
        # Bound and not listening: a proxy that refuses all, for the programs that Hermes starts.
        self._proxy = socket.socket()
        self._proxy.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{self._proxy.getsockname()[1]}"
        self.env = {
            "HOME": str(user_home),
            "HERMES_HOME": str(self.root),
            "PATH": os.defpath,
            "TZ": "UTC",
            "PYTHONPATH": str(Path(__file__).with_name("offline")),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1,localhost"),
        }
        settings = {
            "model": {
                "default": "small",
                "provider": "custom",
                "base_url": model.url,
                "api_key": "model-key",
                "context_length": 128_000,
            },
            "gateway": {"api_server": {"max_concurrent_runs": 1}},
            "agent": {"api_max_retries": 1},
            # Each of these would ask the model or the internet of its own accord.
            "auxiliary": {"title_generation": {"enabled": False}},
            "memory": {"nudge_interval": 0},
            "skills": {"creation_nudge_interval": 0},
            "curator": {"enabled": False},
            "model_catalog": {"enabled": False},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        (self.root / "config.yaml").write_text(json.dumps(settings))

    def close(self):
        self._proxy.close()

    def __call__(self, *arguments, program=PROGRAM):
        done = subprocess.run(
            [installed(program), *map(str, arguments)],
            env=self.env,
            cwd=self.user_home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, code, *arguments):
        """For many steps through its library, where each command would take seconds to start."""
        return self("-c", code, *arguments, program="hermes/bin/python")


class HermesGateway(InstalledServer):
    """`hermes gateway run` with its API server on."""

    program, health = PROGRAM, "/health"
    key = "hermes-api-key-0123456789abcdef"

    def __init__(self, model):
        self.model = model

    def arguments(self):
        self.home = HermesHome(self.folder, self.model)
        (self.home.root / ".env").write_text(
            f"API_SERVER_ENABLED=true\nAPI_SERVER_KEY={self.key}\nAPI_SERVER_PORT={self.port}\n"
        )
        return ["gateway", "run"]

    def environment(self):
        return self.home.env

    def prepare(self):
        self.client.headers["Authorization"] = f"Bearer {self.key}"

    def kill(self):
        super().kill()
        self.home.close()

    def say(self, session, text):
        """A turn that the user takes with Hermes itself."""
        body = {"messages": [{"role": "user", "content": text}]}
        answer = self.client.post("/v1/chat/completions", json=body, headers={"X-Hermes-Session-Id": session})
        return answer.raise_for_status().json()["choices"][0]["message"]["content"]
