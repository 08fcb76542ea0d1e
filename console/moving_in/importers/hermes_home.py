"""Reads from a Hermes home how its jobs ran: their zone, timeout, Python and variables."""

import os
import plistlib
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from console.moving_in.importers.values import fields_of, number, text, words
from wakeline.common.containment import contained
from wakeline.common.documents import read_document, read_env
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput

_DEFAULT_TIMEOUT = 3600
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
# The variables that Hermes does not pass to scripts: the keys of its models, tools and chats.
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
    """The folder of one Hermes profile. A property raises BadInput if the file that it reads is broken."""

    root: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        path = self.root / "config.yaml"
        if not path.exists():
            return {}
        return fields_of(read_document(path))

    @cached_property
    def env(self) -> dict[str, str]:
        """The variables of .env, with ${NAME} filled in as Hermes does it."""
        return self._variables[0]

    @property
    def unresolved(self) -> list[str]:
        """The names that `env` leaves out, because they refer to a variable that this container cannot see."""
        return self._variables[1]

    @cached_property
    def _variables(self) -> tuple[dict[str, str], list[str]]:
        found: dict[str, str] = {}
        unresolved = []
        outer = {"HOME": str(Path.home())} if contained() else os.environ

        def value_of(reference: re.Match[str]) -> str:
            name, default = reference.groups()
            return found.get(name) or outer.get(name) or default or ""

        for name, value in read_env(self.root / ".env").items():
            referred = {reference[1] for reference in _REFERENCE.finditer(value)}
            if contained() and not referred <= {*found, *outer}:
                unresolved.append(name)
            else:
                found[name] = _REFERENCE.sub(value_of, value)
        return found, unresolved

    @cached_property
    def chats(self) -> dict[str, Any]:
        """The chats that Hermes knows, by platform. It rebuilds their file at each start, so that may be missing."""
        with suppress(BadInput):
            return fields_of(fields_of(read_document(self.root / "channel_directory.json")).get("platforms"))
        return {}

    @property
    def zone(self) -> str:
        return text(self.env.get("HERMES_TIMEZONE")) or text(self.config.get("timezone"))

    @property
    def timeout(self) -> float:
        configured = fields_of(self.config.get("cron")).get("script_timeout_seconds")
        for value in (self.env.get("HERMES_CRON_SCRIPT_TIMEOUT"), configured):
            with suppress(BadInput):
                seconds = number(value, "timeout")
                if seconds >= 1:
                    return min(seconds, 30 * 86400)
        return _DEFAULT_TIMEOUT

    @property
    def backend(self) -> str:
        """Where Hermes ran its agent's commands: "local", or a sandbox such as "docker"."""
        return text(fields_of(self.config.get("terminal")).get("backend")).lower() or "local"

    @cached_property
    def script_variables(self) -> list[str]:
        """The names of the variables in .env that Hermes passed to its scripts."""
        let_through = words(fields_of(self.config.get("terminal")).get("env_passthrough"))
        names = (name for name in self.env if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name))
        return sorted(name for name in names if name in let_through or not _WITHHELD.fullmatch(name))

    @cached_property
    def python(self) -> str | None:
        """The Python of Hermes's service, or of the installation in its home.

        Symbolic links are not resolved, since only the link's path makes it the Python of a venv.
        """
        top = self.root
        if top.parent.name == "profiles":
            top = top.parent.parent
        candidates = [str(top / "hermes-agent" / name / "bin" / "python") for name in ("venv", ".venv")]
        if "python" in self.service:
            candidates.insert(0, self.service["python"])
        for path in candidates:
            # In a container, a venv's link to the machine's Python leads nowhere, but is right on the host.
            if os.access(path, os.X_OK) or (contained() and os.path.islink(path)):
                return path
        return None

    @cached_property
    def service(self) -> dict[str, str]:
        """`python` and `PATH` of the service that runs this home's gateway, if there is one."""
        for variables, program in _services():
            if Path(variables.get("HERMES_HOME", "/")).resolve() == self.root.resolve():
                found = dict(variables)
                if "python" in Path(program).name:
                    found.setdefault("python", program)
                return {name: found[name] for name in ("python", "PATH") if found.get(name)}
        return {}


def _services() -> list[tuple[dict[str, str], str]]:
    """The variables and the program of each Hermes gateway that systemd or launchd runs."""
    found = []
    for folder in (Path.home() / ".config/systemd/user", Path("/etc/systemd/system")):
        for unit in sorted(folder.glob("hermes-gateway*.service")):
            with suppress(BadInput):
                content = read_text(unit) or ""
                variables = dict(re.findall(r'^Environment="?(\w+)=(.*?)"?$', content, re.MULTILINE))
                program = re.search(r"^ExecStart=(\S+)", content, re.MULTILINE)
                found.append((variables, program[1] if program else ""))
    for agent in sorted((Path.home() / "Library/LaunchAgents").glob("ai.hermes.gateway*.plist")):
        with suppress(Exception):  # plistlib raises its parsers' own errors
            plist = plistlib.loads(agent.read_bytes())
            found.append((dict(plist["EnvironmentVariables"]), str(plist["ProgramArguments"][0])))
    return found


def python_of_command() -> str | None:
    """The Python that the `hermes` command on the PATH runs with."""
    # Of the machine's PATH, a container sees only the folder where pip, pipx and uv put their commands.
    search_path = Path.home() / ".local/bin" if contained() else None
    command = shutil.which("hermes", path=search_path)
    if not command:
        return None
    folder = Path(command).resolve().parent
    if (folder.parent / "pyvenv.cfg").exists():
        return str(folder / "python")
    try:
        with open(command, "rb") as file:
            head = file.read(2000).decode(errors="replace")
    except OSError:
        return None
    shebang = re.match(r"#!(/\S*python[0-9.]*)\s", head)
    if shebang:
        return shebang[1]
    wrapper = re.search(r'exec "?(/[^"\n]*/bin)/(?:hermes|python)', head)
    if wrapper:
        return f"{wrapper[1]}/python"
    return None
