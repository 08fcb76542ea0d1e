"""A stand-in for the `openclaw` command, written from its docs. It knows only what Wakeline tells users to type."""

import json
import shlex
from functools import reduce

# OpenClaw does not start with a setting that it does not know.
_SETTINGS = {"gateway.http.endpoints.chatCompletions.enabled": bool}
_STDIO_SERVER = {"command": str, "args": list, "env": dict, "cwd": str}


class OpenClawCli:
    """Works on the home at `root`, whose `gateway` is running. That reads its settings when it starts."""

    def __init__(self, root, gateway):
        self.root, self.gateway = root, gateway
        self._start()

    @property
    def config(self):
        return json.loads((self.root / "openclaw.json").read_text())

    def __call__(self, line):
        match shlex.split(line):
            case ["openclaw", "gateway", "stop"]:
                self.running = self.gateway.enabled = False
            case ["openclaw", "gateway", "start" | "restart"]:
                self._start()
            case ["openclaw", "config", "set", path, value]:
                assert isinstance(json.loads(value), _SETTINGS[path])
                self._set(path, json.loads(value))
            case ["openclaw", "mcp", "set", name, value]:
                server = json.loads(value)
                assert all(isinstance(server[field], _STDIO_SERVER[field]) for field in server)
                self._set(f"mcp.servers.{name}", server)
            case ["openclaw", "cron", "list", "--all", "--json"]:
                jobs = json.loads((self.root / "cron/jobs.json").read_text())["jobs"]
                return json.dumps({"jobs": jobs, "total": len(jobs), "offset": 0, "hasMore": False})
            case _:
                raise AssertionError(f"OpenClaw has no such command: {line}")
        return ""

    def _start(self):
        path = ("gateway", "http", "endpoints", "chatCompletions", "enabled")
        self.running = True
        self.gateway.enabled = reduce(lambda section, name: section.get(name, {}), path, self.config) is True

    def _set(self, path, value):
        assert not self.running, "OpenClaw changes its settings only while its gateway is stopped."
        *sections, name = path.split(".")
        config = self.config
        reduce(lambda section, each: section.setdefault(each, {}), sections, config)[name] = value
        (self.root / "openclaw.json").write_text(json.dumps(config))
