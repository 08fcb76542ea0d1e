"""Reads from a Hermes home how its jobs ran: their zone, timeout, Python and variables."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from console.moving_in.importers.hermes_install import (
    Version,
    first_python,
    installed_version,
    managed_pythons,
    python_of_command,
    services,
)
from console.moving_in.importers.values import fields_of, number, text, words
from wakeline.common.containment import contained
from wakeline.common.documents import read_document, read_env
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

    @property
    def _top(self) -> Path:
        """The main profile's folder, which has the installation."""
        if self.root.parent.name == "profiles":
            return self.root.parent.parent
        return self.root

    @cached_property
    def python(self) -> str | None:
        """The Python of the environment that Hermes manages, of its service, or of the installation in its home."""
        candidates = managed_pythons(self._top)
        if "python" in self.service and not candidates:
            candidates.append(self.service["python"])
        candidates += [str(self._top / "hermes-agent" / name / "bin/python") for name in ("venv", ".venv")]
        return first_python(candidates)

    @cached_property
    def version(self) -> Version | None:
        return installed_version(self._top, self.python or python_of_command())

    def section(self, name: str) -> dict[str, Any]:
        """A section of config.yaml."""
        return fields_of(self.config.get(name))

    def home_channel(self, platform: str) -> tuple[str, str]:
        """The chat and the thread of a platform's home channel. Both are empty if it has none."""
        name = f"{platform}_home_room" if platform == "matrix" else f"{platform}_home_channel"
        chat = text(self.env.get(name.upper()) or self.config.get(name))
        thread = text(self.env.get(f"{name.upper()}_THREAD_ID") or self.config.get(f"{name}_thread_id"))
        if not chat:
            given = fields_of(fields_of(self.platforms.get(platform)).get("home_channel"))
            chat, thread = text(given.get("chat_id")), text(given.get("thread_id"))
        return chat, thread

    @property
    def platforms(self) -> dict[str, Any]:
        """The settings of each platform in config.yaml."""
        return fields_of(self.section("gateway").get("platforms")) | self.section("platforms")

    @cached_property
    def service(self) -> dict[str, str]:
        """`python` and `PATH` of the service that runs this home's gateway, if there is one."""
        for variables, program in services():
            if Path(variables.get("HERMES_HOME", "/")).resolve() == self.root.resolve():
                found = dict(variables)
                if "python" in Path(program).name:
                    found.setdefault("python", program)
                return {name: found[name] for name in ("python", "PATH") if found.get(name)}
        return {}
