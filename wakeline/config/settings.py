"""A profile's config.yaml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput, suggestion
from wakeline.common.fields import (
    Fields,
    Flag,
    Listed,
    Seconds,
    Size,
    Text,
    field_name,
    named_fields,
    validated,
)
from wakeline.common.masking import secret_values
from wakeline.config.agent_settings import NO_MODEL, AgentSettings, ModelSettings, WebAddress
from wakeline.config.mcp_settings import McpServer
from wakeline.config.plugin_settings import PluginSettings
from wakeline.config.pulse_settings import PulseSettings
from wakeline.model.budgets import Budget
from wakeline.model.job_fields import Count, Cpus, Memory, QueueName, RuntimeName
from wakeline.model.quiet_hours import QuietHours
from wakeline.model.targets import TargetList
from wakeline.schedules import machine_zone, parse_zone


class SandboxSettings(Fields):
    runtime: RuntimeName = "container"
    allow_host: Flag = False
    image: Text | None = None
    python: Text | None = None
    allowed_dirs: Annotated[tuple[Text, ...], Listed] = ()
    user: Annotated[str, Field(pattern=r"^\d{1,10}:\d{1,10}$")] | None = None
    memory: Memory = 512 * 2**20
    cpus: Cpus | None = None
    processes: Annotated[int, Field(ge=16, le=1_000_000)] = 512


class WorkerSettings(Fields):
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 16
    agent_concurrency: Annotated[int, Field(ge=1, le=1000)] = 4
    chat_concurrency: Annotated[int, Field(ge=1, le=1000)] = 4
    grace: Annotated[Seconds, Field(le=86400)] = 30


class RetentionSettings(Fields):
    days: Annotated[float, Field(gt=0, le=36500)] = 30
    runs_per_job: Annotated[int, Field(ge=1, le=1_000_000)] = 1000
    output: Annotated[Size, Field(ge=2**20)] = 256 * 2**20


class DeliverySettings(Fields):
    home: TargetList | None = None
    quiet_hours: QuietHours | None = None
    group_alerts: Annotated[Seconds, Field(le=3600)] = 30
    retry_for: Annotated[Seconds, Field(ge=1, le=30 * 86400)] = 2 * 86400
    # The defaults of the job fields with these names.
    alert_to: TargetList | None = None
    alert_after: Count = 1


class AuditSettings(Fields):
    grace: Annotated[Seconds, Field(ge=1, le=7 * 86400)] = 600


class MonitorSettings(Fields):
    url: WebAddress | None = None
    every: Annotated[Seconds, Field(ge=1, le=86400)] = 60


def _zone_name(value: object) -> str:
    try:
        return parse_zone(value).key
    except BadInput as error:
        raise BadInput(error.cause, error.fix) from None


class Settings(Fields):
    timezone: Annotated[str, BeforeValidator(_zone_name)] | None = None
    default_queue: QueueName = "default"
    sandbox: SandboxSettings = SandboxSettings()
    worker: WorkerSettings = WorkerSettings()
    retention: RetentionSettings = RetentionSettings()
    delivery: DeliverySettings = DeliverySettings()
    monitor: MonitorSettings = MonitorSettings()
    audit: AuditSettings = AuditSettings()
    model: ModelSettings = NO_MODEL
    agent: AgentSettings = AgentSettings()
    budget: Budget = Budget()
    mcp_servers: dict[str, McpServer] = {}
    plugins: PluginSettings = PluginSettings()
    pulse: PulseSettings = PulseSettings()
    unused: tuple[str, ...] = ()  # sections of the file that this version does not read
    cautions: tuple[
        str, ...
    ] = ()  # what was passed over in or near a section that an older release did not read

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone) if self.timezone else machine_zone()

    @property
    def secrets(self) -> set[str]:
        """Those that are written into the file itself."""
        keys = {
            f"{n}_KEY": choice.api_key or "" for n, choice in enumerate((self.model, *self.model.fallbacks))
        }
        # A local server's key is often a plain word, such as "ollama".
        literal = {key for key in secret_values(keys, presume=False) if len(key) >= 8 and "${" not in key}
        return literal.union(*(server.secrets() for server in self.mcp_servers.values()))


def _hermes_lifetime(value: object) -> object:
    for name in ("plugins", "entries", "heartbeat2", "settings", "max_lifetime_days"):
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


# The first release passed these sections over, so a file may hold another agent's settings under their names.
_NEWER_SECTIONS: dict[str, type[Fields]] = {"audit": AuditSettings}
_MISPLACED = {"alert_to": "delivery.alert_to", "alert_after": "delivery.alert_after"}


def _drop_foreign_settings(sections: dict[str, Any]) -> list[str]:
    """Takes out of the newer sections what is not ours, and returns a warning for each such thing."""
    cautions = []
    for name in sections.keys() - Settings.model_fields.keys():
        hint = f"Did you mean {_MISPLACED[name]!r}?" if name in _MISPLACED else ""
        if hint := hint or suggestion(name, _NEWER_SECTIONS, cutoff=0.85):
            cautions.append(f"{name} is not a setting, and is passed over. {hint}")
    for section, model in _NEWER_SECTIONS.items():
        given = sections.get(section)
        if given is None:
            continue
        sections[section] = {}
        if not isinstance(given, Mapping):
            cautions.append(f"{section} is passed over. It should be a group of `name: value` settings.")
            continue
        for name, value in given.items():
            try:
                validated(model, {name: value})
                sections[section][field_name(name)] = value
            except BadInput as error:
                cautions.append(f"{section}.{field_name(name)} is passed over: {error.cause}. {error.fix}")
    return sorted(cautions)


def read_settings(path: Path) -> Settings:
    document = read_document(path) if path.exists() else None
    if document is None:
        return Settings()
    if not isinstance(document, Mapping):
        raise BadInput(f"{path} is not a group of settings", "Write them as `name: value` lines.")
    try:
        sections = named_fields(document)
        if isinstance(sections.get("mcp"), Mapping) and "servers" in sections["mcp"]:
            nested, plain = sections.pop("mcp")["servers"] or {}, sections.get("mcp_servers") or {}
            both = isinstance(nested, Mapping) and isinstance(plain, Mapping)
            sections["mcp_servers"] = {**nested, **plain} if both else plain or nested
        if (days := _hermes_lifetime(sections)) is not None and isinstance(
            sections.get("pulse") or {}, Mapping
        ):
            sections["pulse"] = {"max_lifetime_days": days, **named_fields(sections.get("pulse") or {})}
        known = Settings.model_fields.keys() - {"unused", "cautions"}
        # A file shared with an agent has sections of its own, so only a near miss is an error.
        unused = sorted(sections.keys() - known)
        for name in unused:
            if hint := suggestion(name, known - _NEWER_SECTIONS.keys(), cutoff=0.85):
                raise BadInput("there is no such setting", hint, field=name)
        cautions = [f"{path}: {caution}" for caution in _drop_foreign_settings(sections)]
        own = {name: sections[name] for name in sections.keys() & known}
        return validated(Settings, own | {"unused": unused, "cautions": cautions})
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field=f"{path}: {error.field}") from None
