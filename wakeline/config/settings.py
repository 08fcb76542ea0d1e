"""A profile's settings, and how its config.yaml is read.

Each setting is described once, in its `Field`. docs/reference/settings.md is made from these descriptions.
"""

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
    Words,
    field_name,
    named_fields,
    validated,
)
from wakeline.common.masking import secret_values
from wakeline.config.agent_settings import NO_MODEL, AgentSettings, ModelSettings, WebAddress
from wakeline.config.backup_settings import BackupSettings
from wakeline.config.file_settings import AttachmentSettings, DashboardSettings
from wakeline.config.mcp_settings import McpServer
from wakeline.config.plugin_settings import PluginSettings
from wakeline.config.pulse_settings import PulseSettings
from wakeline.model.budgets import Budget
from wakeline.model.digest_times import DigestTimes
from wakeline.model.field_types import Count, Cpus, LockName, Memory, QueueName, RuntimeName
from wakeline.model.quiet_hours import QuietHours
from wakeline.model.targets import TargetList
from wakeline.schedules import machine_zone, parse_zone

# The fields of `Settings` that `read_settings` fills in. A file cannot set them.
NOT_SETTINGS = ("unused", "cautions")


class SandboxSettings(Fields):
    runtime: RuntimeName = Field(
        default="container",
        description="Where a job's commands run unless the job says otherwise: in a `container`, or on the "
        "`host`.",
    )
    allow_host: Flag = Field(
        default=False, description="Whether a job may ask for the host when the default is `container`."
    )
    image: Text | None = Field(
        default=None,
        description="The image for jobs that name none. Unset, it is the job image that Wakeline builds.",
    )
    python: Text | None = Field(
        default=None,
        description="The program that runs a `.py` script on the host. "
        "Unset, it is the Python that runs Wakeline.",
    )
    allowed_dirs: Annotated[tuple[Text, ...], Listed] = Field(
        default=(),
        description="More folders that may be a job's `cwd` or a mount, beside your home folder, `/tmp` and "
        "the Wakeline home.",
    )
    allowed_volumes: Words = Field(
        default=(), description="The named volumes that jobs may mount. `*` stands for any characters."
    )
    allow_exec: Words = Field(
        default=(),
        description="The existing containers that jobs may run in, each as a name or a compose `project/service`. "
        "`*` stands for any characters.",
    )
    allow_root: Flag = Field(
        default=False,
        description="Whether a job may have `user: root`, with which it reads the files of all owners in its mounts.",
    )
    labels: Flag = Field(
        default=False, description="Whether the labels of the containers in `allow_exec` define jobs."
    )
    user: Annotated[str, Field(pattern=r"^\d{1,10}:\d{1,10}$")] | None = Field(
        default=None,
        description="The `UID:GID` that containers run as. Unset, it is chosen so that the files that a job "
        "writes belong to you.",
    )
    memory: Memory = Field(
        default=512 * 2**20, description="The memory limit of a container whose job sets none."
    )
    cpus: Cpus | None = Field(
        default=None,
        description="How many cores a container may use if its job sets no limit. Unset, it is 1.",
    )
    processes: Annotated[int, Field(ge=16, le=1_000_000)] = Field(
        default=512, description="How many processes and threads a container may have."
    )


class WorkerSettings(Fields):
    concurrency: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=16,
        description="How many commands one worker runs at once. "
        "A job that overlaps itself does not get the last quarter of them. "
        "Reminders and slash commands do not count.",
    )
    agent_concurrency: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=4, description="How many prompt jobs and wakes it runs beside the commands."
    )
    chat_concurrency: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=4, description="How many chat messages it answers at once, beside all those."
    )
    grace: Annotated[Seconds, Field(le=86400)] = Field(
        default=30, description="How long running jobs get to finish when the worker is stopped."
    )


class RetentionSettings(Fields):
    days: Annotated[float, Field(gt=0, le=36500)] = Field(
        default=30,
        description="How long runs, records and dead messages are kept. "
        "A job's last run stays as long as the job. "
        "After downtime or a leap of the clock of over an hour, that gap counts only once the clock has "
        "held for a day.",
    )
    runs_per_job: Annotated[int, Field(ge=1, le=1_000_000)] = Field(
        default=1000, description="How many runs and skips are kept for each job."
    )
    output: Annotated[Size, Field(ge=2**20)] = Field(
        default=256 * 2**20,
        description="How much of the `stdout`, `stderr` and `output` of runs is kept for the profile, "
        "and as much again in records. "
        "The jobs that hold the most lose their oldest runs first.",
    )
    log: Annotated[Size, Field(ge=2**16)] = Field(
        default=256 * 2**20,
        description="How much of what a run prints goes into its [log](../logs.md), before compression. "
        "Beyond that, the log keeps the start and the last 128 KiB.",
    )
    files: Annotated[Size, Field(ge=2**20)] = Field(
        default=2 * 2**30,
        description="How much room the [files of runs](../files.md) may take, logs included, for the profile. "
        "The jobs that hold the most lose their oldest files first.",
    )


class DeliverySettings(Fields):
    home: TargetList | None = Field(
        default=None,
        description="The home channel, which hears of failures and notices that have no other target. "
        "Unset, it is the first `<PLATFORM>_HOME_CHANNEL` in `.env`, in alphabetical order.",
    )
    quiet_hours: QuietHours | None = Field(
        default=None,
        description="The part of the day in which messages and alerts are held, such as `22:00-08:00`, in "
        "the profile's zone.",
    )
    digest: DigestTimes = Field(
        default=(),
        description="The times of day at which the results of jobs with `digest: true` are sent as one "
        'message, such as `["08:00", "18:00"]`, in the profile\'s zone.',
    )
    group_alerts: Annotated[Seconds, Field(le=3600)] = Field(
        default=30,
        description="The first alert to a target goes at once. Those of other jobs within this time follow "
        "as one message. 0 turns that off.",
    )
    retry_for: Annotated[Seconds, Field(ge=1, le=30 * 86400)] = Field(
        default=2 * 86400,
        description="A message is dead once it has waited, and its chat has failed, for this long.",
    )
    alert_to: TargetList | None = Field(
        default=None,
        description="Where failures and recoveries are reported, for jobs that have no `alert_to`.",
    )
    alert_after: Count = Field(
        default=1,
        description="How many runs in a row must fail before an alert, for jobs that have no `alert_after`.",
    )


class AuditSettings(Fields):
    grace: Annotated[Seconds, Field(ge=1, le=7 * 86400)] = Field(
        default=600, description="How late a run or a message may be before you are told."
    )


class MonitorSettings(Fields):
    url: WebAddress | None = Field(
        default=None,
        description="The address that the beat requests while Wakeline is healthy. It may be a `${VARIABLE}`.",
    )
    every: Annotated[Seconds, Field(ge=1, le=86400)] = Field(
        default=60, description="The time between two requests."
    )


def _zone_name(value: object) -> str:
    try:
        return parse_zone(value).key
    except BadInput as error:
        raise BadInput(error.cause, error.fix) from None


class Settings(Fields):
    timezone: Annotated[str, BeforeValidator(_zone_name)] | None = Field(
        default=None,
        description="The time zone of new jobs, such as `Europe/Berlin`. Unset, it is the machine's.",
    )
    default_queue: QueueName = Field(
        default="default", description="The queue of new jobs, which decides which workers run them."
    )
    locks: dict[LockName, Count] = Field(
        default={},
        description="How many runs may hold each [lock](../chains.md#locks) at once, such as `{gpu: 2}`. "
        "A lock that is not listed takes one.",
    )
    sandbox: SandboxSettings = Field(
        default=SandboxSettings(),
        description="Where commands run, and with what limits. A profile without this section has the "
        "home's. See [Sandbox](../sandbox.md).",
    )
    worker: WorkerSettings = Field(
        default=WorkerSettings(),
        description="How much one worker does at once. A change here needs a restart.",
    )
    retention: RetentionSettings = Field(
        default=RetentionSettings(),
        description="How much history is kept. A run is never removed before a bridge has read it, so "
        "history grows while no bridge runs.",
    )
    delivery: DeliverySettings = Field(
        default=DeliverySettings(),
        description="Where and when messages are sent. See [Delivery](../delivery.md).",
    )
    attachments: AttachmentSettings = Field(
        default=AttachmentSettings(), description="Limits on the [files](../files.md) that a run sends."
    )
    dashboard: DashboardSettings = Field(
        default=DashboardSettings(), description="How the [dashboard](../dashboard.md) is reached."
    )
    monitor: MonitorSettings = Field(
        default=MonitorSettings(),
        description="An outside monitor, such as Healthchecks, which raises an alarm when Wakeline's "
        "requests stop.",
    )
    audit: AuditSettings = Field(
        default=AuditSettings(),
        description="[The auditor](../audit.md), which reports work that is late. "
        "Release 0.1.0 did not read this section, so a mistake in or near it is a warning and not an error.",
    )
    backups: BackupSettings = Field(
        default=BackupSettings(),
        description="[Backups](../backups.md#regular-backups) of all profiles, which the beat makes by itself.",
    )
    model: ModelSettings = Field(
        default=NO_MODEL,
        description="The model that prompt jobs, wakes and chats ask. "
        "A model's name alone can stand for the section. See [Prompt jobs](../agent.md).",
    )
    agent: AgentSettings = Field(default=AgentSettings(), description="What the agent may do.")
    budget: Budget = Field(
        default=Budget(),
        description="Limits on what models may cost. The limits of a run are the defaults for jobs, and the "
        "daily and monthly ones hold for the whole profile. Amounts such as `50k` and `$0.50` are read. "
        "See [Spend](../spend.md).",
    )
    mcp_servers: dict[str, McpServer] = Field(
        default={},
        description="The MCP servers whose tools the agent can call, each under a name of your choice. "
        "A `${VARIABLE}` in a value comes from the profile's `.env`. See [MCP](../mcp.md).",
    )
    plugins: PluginSettings = Field(
        default=PluginSettings(),
        description="The profile's [plugins](../plugins.md). A plain list of names can stand for the section.",
    )
    pulse: PulseSettings = Field(
        default=PulseSettings(),
        description="The pace and the limits of [wakes](../wakes.md), watchers and chats.",
    )

    # The top-level sections of the file that this version does not read.
    unused: tuple[str, ...] = ()
    # Warnings about mistakes in the file that were passed over instead of refused.
    cautions: tuple[str, ...] = ()

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        return machine_zone()

    @property
    def secrets(self) -> set[str]:
        """The secrets that are written in config.yaml itself, and not in .env."""
        models = (self.model, *self.model.fallbacks)
        keys = {f"{number}_KEY": model.api_key or "" for number, model in enumerate(models)}
        # A local server's key is often a plain word, such as "ollama".
        literal = {key for key in secret_values(keys, presume=False) if len(key) >= 8 and "${" not in key}
        if self.agent.search:
            literal |= self.agent.search.secrets()
        if self.agent.transcription:
            literal |= self.agent.transcription.secrets()
        return literal.union(*(server.secrets() for server in self.mcp_servers.values()))


# Release 0.1.0 did not read these sections, so a file may hold another agent's settings under their names.
# A mistake in or near them is therefore a warning, and not an error.
_NEWER_SECTIONS: dict[str, type[Fields]] = {
    "audit": AuditSettings,
    "attachments": AttachmentSettings,
    "backups": BackupSettings,
    "dashboard": DashboardSettings,
}
_MISPLACED = {
    "alert_to": "delivery.alert_to",
    "alert_after": "delivery.alert_after",
    "digest": "delivery.digest",
    "search": "agent.search",
    "transcription": "agent.transcription",
}
_HERMES_LIFETIME = ("plugins", "entries", "heartbeat2", "settings", "max_lifetime_days")


def read_settings(path: Path) -> Settings:
    """The settings in a config.yaml. A file that is missing or empty gives the defaults."""
    if not path.exists():
        return Settings()
    document = read_document(path)
    if document is None:
        return Settings()
    if not isinstance(document, Mapping):
        raise BadInput(f"{path} is not a group of settings", "Write them as `name: value` lines.")
    try:
        sections = named_fields(document)
        _adopt_nested_mcp_servers(sections)
        _adopt_hermes_lifetime(sections)
        known = Settings.model_fields.keys() - set(NOT_SETTINGS)
        unused = sorted(sections.keys() - known)
        _refuse_misspelt(unused, known)
        warnings = [
            *_near_miss_warnings(unused),
            *_drop_foreign_settings(sections),
            *_drop_bad_locks(sections),
        ]
        cautions = [f"{path}: {warning}" for warning in sorted(warnings)]
        own = {name: sections[name] for name in sections.keys() & known}
        return validated(Settings, own | {"unused": unused, "cautions": cautions})
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field=f"{path}: {error.field}") from None


def _adopt_nested_mcp_servers(sections: dict[str, Any]) -> None:
    """`mcp: {servers: ...}` is another way to write `mcp_servers`. If a server is in both, `mcp_servers` wins."""
    if not isinstance(sections.get("mcp"), Mapping) or "servers" not in sections["mcp"]:
        return
    nested = sections.pop("mcp")["servers"] or {}
    plain = sections.get("mcp_servers") or {}
    if isinstance(nested, Mapping) and isinstance(plain, Mapping):
        sections["mcp_servers"] = {**nested, **plain}
    else:
        sections["mcp_servers"] = plain or nested


def _adopt_hermes_lifetime(sections: dict[str, Any]) -> None:
    """The setting of Hermes's heartbeat plugin counts as the default of `pulse.max_lifetime_days`."""
    value: object = sections
    for name in _HERMES_LIFETIME:
        if not isinstance(value, Mapping):
            return
        value = value.get(name)
    pulse = sections.get("pulse") or {}
    if value is not None and isinstance(pulse, Mapping):
        sections["pulse"] = {"max_lifetime_days": value, **named_fields(pulse)}


def _refuse_misspelt(unused: list[str], known: set[str]) -> None:
    """Raises if the name of an unread section is nearly that of one of Wakeline's.

    Other unread sections are allowed, because the file may be shared with an agent that has sections of its own.
    """
    for name in unused:
        hint = suggestion(name, known - {*_NEWER_SECTIONS, "locks"}, cutoff=0.85)
        if hint:
            raise BadInput("there is no such setting", hint, field=name)


def _near_miss_warnings(unused: list[str]) -> list[str]:
    """A warning for each unread section that was probably meant as one of the newer settings."""
    warnings = []
    for name in unused:
        if name in _MISPLACED:
            hint = f"Did you mean {_MISPLACED[name]!r}?"
        else:
            hint = suggestion(name, [*_NEWER_SECTIONS, "locks"], cutoff=0.85)
        if hint:
            warnings.append(f"{name} is not a setting, and is passed over. {hint}")
    return warnings


def _drop_bad_locks(sections: dict[str, Any]) -> list[str]:
    """`locks` is newer than 0.1.0 too. Removes what is not a lock's size from it, and returns a warning for each."""
    given = sections.pop("locks", None) or {}
    if not isinstance(given, Mapping):
        return ["locks is passed over. Write it like `locks: {gpu: 2}`."]
    sections["locks"], warnings = {}, []
    for name, size in given.items():
        try:
            sections["locks"] |= validated(Settings, {"locks": {name: size}}).locks
        except BadInput as error:
            warnings.append(f"locks.{name} is passed over: {error.cause}. {error.fix}")
    return warnings


def _drop_foreign_settings(sections: dict[str, Any]) -> list[str]:
    """Removes from the newer sections whatever is not a valid setting, and returns a warning for each."""
    warnings = []
    for section, model in _NEWER_SECTIONS.items():
        given = sections.get(section)
        if given is None:
            continue
        sections[section] = {}
        if not isinstance(given, Mapping):
            warnings.append(f"{section} is passed over. It should be a group of `name: value` settings.")
            continue
        for name, value in given.items():
            try:
                validated(model, {name: value})
                sections[section][field_name(name)] = value
            except BadInput as error:
                warnings.append(f"{section}.{field_name(name)} is passed over: {error.cause}. {error.fix}")
    return warnings
