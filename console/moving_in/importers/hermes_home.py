"""What a Hermes home tells of how its jobs ran: the zone, the Python, the variables."""

import os
import plistlib
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from console.moving_in.importers.values import group, number, text, words
from wakeline.common.containment import contained
from wakeline.common.documents import read_document, read_env
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput

_TIMEOUT = 3600
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
# Hermes keeps the keys of its models, tools and chats from scripts.
_WITHHELD = re.compile(
    r"(OPENAI|OPENROUTER|ANTHROPIC|TELEGRAM|DISCORD|SLACK|MATRIX|MATTERMOST|WHATSAPP|SIGNAL|FEISHU|WECOM|WEIXIN"
    r"|DINGTALK|QQ|HASS|GATEWAY|API_SERVER|FIRECRAWL|BROWSERBASE|MODAL|WAKELINE)_.*"
    r"|EMAIL_(ADDRESS|PASSWORD|IMAP_HOST|SMTP_HOST|HOME_ADDRESS)|(GH|GITHUB|COPILOT_GITHUB|HF)_TOKEN"
    r"|(GOOGLE|GEMINI|DEEPSEEK|MISTRAL|GROQ|TOGETHER|PERPLEXITY|COHERE|FIREWORKS|XAI|GLM|ZAI|KIMI|KIMI_CN|MINIMAX"
    r"|MINIMAX_CN|DASHSCOPE|NVIDIA|OLLAMA|LM|DEEPINFRA|NOVITA|TAVILY|EXA|PARALLEL|ELEVENLABS)_API_KEY"
    r"|FAL_KEY|SUDO_PASSWORD|LLM_MODEL|VIRTUAL_ENV|CONDA_PREFIX"
)


def usual_root() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser().absolute()


@dataclass(frozen=True)
class HermesHome:
    """One profile's folder. Reading a broken file of it raises BadInput."""

    root: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        path = self.root / "config.yaml"
        return group(read_document(path)) if path.exists() else {}

    @cached_property
    def env(self) -> dict[str, str]:
        """With ${NAME} filled in, as Hermes reads it."""
        return self._variables[0]

    @property
    def unresolved(self) -> list[str]:
        """Left out of `env`, as they build on a variable of the machine and this is a container."""
        return self._variables[1]

    @cached_property
    def _variables(self) -> tuple[dict[str, str], list[str]]:
        found: dict[str, str] = {}
        unresolved = []
        outer = {"HOME": str(Path.home())} if contained() else os.environ
        for name, value in read_env(self.root / ".env").items():
            if contained() and any(m[1] not in {*found, *outer} for m in _REFERENCE.finditer(value)):
                unresolved.append(name)
            else:
                found[name] = _REFERENCE.sub(
                    lambda m: found.get(m[1]) or outer.get(m[1]) or m[2] or "", value
                )
        return found, unresolved

    @cached_property
    def chats(self) -> dict[str, Any]:
        """By platform. Hermes rebuilds this file at each start, so it may be missing."""
        with suppress(BadInput):
            return group(group(read_document(self.root / "channel_directory.json")).get("platforms"))
        return {}

    @property
    def zone(self) -> str:
        return text(self.env.get("HERMES_TIMEZONE")) or text(self.config.get("timezone"))

    @property
    def timeout(self) -> float:
        configured = group(self.config.get("cron")).get("script_timeout_seconds")
        for value in (self.env.get("HERMES_CRON_SCRIPT_TIMEOUT"), configured):
            with suppress(BadInput):
                if (seconds := number(value, "timeout")) >= 1:
                    return min(seconds, 30 * 86400)
        return _TIMEOUT

    @property
    def backend(self) -> str:
        """Where its agent's commands ran."""
        return text(group(self.config.get("terminal")).get("backend")).lower() or "local"

    @cached_property
    def script_variables(self) -> list[str]:
        """The names in .env that reached its scripts."""
        let_through = words(group(self.config.get("terminal")).get("env_passthrough"))
        names = (name for name in self.env if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name))
        return sorted(name for name in names if name in let_through or not _WITHHELD.fullmatch(name))

    @cached_property
    def python(self) -> str | None:
        """That of the installation in the home, or of its service. Links stay, as they make it a venv's."""
        top = self.root.parent.parent if self.root.parent.name == "profiles" else self.root
        inside = [top / "hermes-agent" / name / "bin" / "python" for name in ("venv", ".venv")]
        found = (str(path) for path in (self.service.get("python"), *inside) if path)
        # In a container, a venv's link to the machine's Python leads nowhere.
        return next((p for p in found if os.access(p, os.X_OK) or (contained() and os.path.islink(p))), None)

    @cached_property
    def service(self) -> dict[str, str]:
        """`python` and `PATH` of the service that runs this home's gateway, if there is one."""
        for variables, program in _services():
            if Path(variables.get("HERMES_HOME", "/")).resolve() == self.root.resolve():
                found = {"python": program if "python" in Path(program).name else "", **variables}
                return {name: found[name] for name in ("python", "PATH") if found.get(name)}
        return {}


def _services() -> list[tuple[dict[str, str], str]]:
    found = []
    for folder in (Path.home() / ".config/systemd/user", Path("/etc/systemd/system")):
        for unit in sorted(folder.glob("hermes-gateway*.service")):
            with suppress(BadInput):
                content = read_text(unit) or ""
                variables = dict(re.findall(r'^Environment="?(\w+)=(.*?)"?$', content, re.MULTILINE))
                found.append((variables, "".join(re.findall(r"^ExecStart=(\S+)", content, re.MULTILINE)[:1])))
    for agent in sorted((Path.home() / "Library/LaunchAgents").glob("ai.hermes.gateway*.plist")):
        with suppress(Exception):  # plistlib raises its parsers' own errors
            plist = plistlib.loads(agent.read_bytes())
            found.append((dict(plist["EnvironmentVariables"]), str(plist["ProgramArguments"][0])))
    return found


def python_of_command() -> str | None:
    """The Python of the `hermes` on the PATH: beside it in its venv, as pip, pipx and uv install it."""
    # Of the machine's PATH, a container sees only where those tools put their commands.
    if command := shutil.which("hermes", path=Path.home() / ".local/bin" if contained() else None):
        folder = Path(command).resolve().parent
        if (folder.parent / "pyvenv.cfg").exists():
            return str(folder / "python")
        with suppress(OSError), open(command, "rb") as file:
            head = file.read(2000).decode(errors="replace")
            if line := re.match(r"#!(/\S*python[0-9.]*)\s", head):
                return line[1]
            if wrapped := re.search(r'exec "?(/[^"\n]*/bin)/(?:hermes|python)', head):
                return f"{wrapped[1]}/python"
    return None
