"""Turns the jobs of Hermes Agent into drafts of Wakeline's jobs."""

import filecmp
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.hermes_install import python_of_command
from console.moving_in.importers.hermes_job_model import fill_model
from console.moving_in.importers.hermes_rights import apply_rights, has_toolset
from console.moving_in.importers.hermes_scripts import (
    files_left_beside,
    masked_variables,
    source_of,
    zone_variable,
)
from console.moving_in.importers.hermes_targets import (
    BOT_CHAT,
    HermesTargets,
    is_bot_chat,
    origin_of,
    prefers_home_channel,
)
from console.moving_in.importers.hermes_toolsets import our_toolsets, without_disabled
from console.moving_in.importers.values import fields_of, flag, job_id, job_name, number, text, words
from console.moving_in.importers.watching import watch_on_schedule
from wakeline.access.programs import SESSION_VARIABLES
from wakeline.common.errors import BadInput
from wakeline.common.fields import field_name
from wakeline.config.home import Profile
from wakeline.model.entries import STATE_FIELDS, Entry
from wakeline.model.jobs import Job
from wakeline.model.kinds import USER_KINDS
from wakeline.operations.imports import ImportProblem
from wakeline.schedules.cron.dialects import to_debian_cron

# Fields that only Hermes has, by which its files are recognised.
_HERMES_FIELDS = {
    "no_agent",
    "workdir",
    "enabled_toolsets",
    "skill",
    "cron",
    "provider",
    "base_url",
    "failure_deliver",
    "monitor_url",
    "monitor_script",
    "reasoning_effort",
    "model_snapshot",
    "provider_snapshot",
}
# Hermes's records of past runs. They are dropped with no warning.
_RUN_RECORDS = {
    "fire_claim",
    "run_claim",
    "failure_streak",
    "last_dispatch",
    "drift_alerted",
    "disabled_at",
    "disabled_reason",
    "monitor_state",
    "preflight_alerted",
    "manual_run_at",
    "pending_slot",
}
# These change nothing about when a job runs, what it may do or who hears it.
_HARMLESS_FIELDS = ("attach_to_session", "pinned")
_KNOWN_FIELDS = {
    *Job.model_fields,
    *STATE_FIELDS,
    *_HERMES_FIELDS,
    *_RUN_RECORDS,
    *_HARMLESS_FIELDS,
    "notes",
    "timezone",
}
BOT_CHAT_SCRIPT = "hermes_bot_chat.py"
_WAKELINE_FIELDS = {"kind", "command", "text", "note"}
_AGENT_FIELDS = ("prompt", "skills", "model", "reasoning", "toolsets", "context_from")


def is_hermes_entry(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    names = {field_name(name) for name in value}
    return bool(names & {*_HERMES_FIELDS, "schedule_display"}) and not names & _WAKELINE_FIELDS


@dataclass(frozen=True)
class HermesJobs:
    """Reads a Hermes job file for one profile. `home` is the Hermes home that the file belongs to, if known."""

    profile: Profile
    zone: ZoneInfo
    home: HermesHome | None
    # In a migration, the folder to which the scripts are copied. In a plain import it is None, and a job runs its
    # script in the Hermes home unless the profile has a script of that name.
    scripts: Path | None = None
    zone_is_assumed: bool = False  # neither --tz nor Hermes names it

    def read(self, values: list[object], where: str) -> Drafts:
        targets = HermesTargets(self.profile, self.home, prefers_home_channel(self.home, values))
        drafts = drafts_of(values, where, partial(self._fill, targets))
        for warning in self._file_warnings(values, drafts):
            drafts.problems.append(ImportProblem(where, warning, "warning"))
        return drafts

    def _file_warnings(self, values: list[object], drafts: Drafts) -> Iterator[str]:
        offset = self._other_offset(values)
        if offset:
            warning = (
                f"Hermes wrote these jobs' times at UTC{offset}, and they are read in {self.zone.key}. "
                "If that is not your zone, repeat this with --tz ZONE."
            )
            if self.zone_is_assumed:
                _hold_jobs_by_clock(drafts, warning)
            else:
                yield warning
        scripts = {str(draft.entry["script"]) for draft in drafts.jobs if draft.entry.get("script")}
        scripts.discard(BOT_CHAT_SCRIPT)  # it needs no packages
        if not self._python and any(_is_python(script) for script in scripts):
            yield (
                "Hermes's Python was not found, so its scripts may miss packages. "
                "Name it in `sandbox.python` and import again, or use `cron update JOB --interpreter PATH`."
            )
        if "/installs/" in (self._python or "") and any(_is_python(script) for script in scripts):
            yield (
                f"Python scripts run in {self._python}, which Hermes replaces when it updates its packages. "
                "To be free of that, give them a venv of their own with `cron update JOB --interpreter PATH`."
            )
        if self.home:
            yield from masked_variables(self.home, [self._source(script) for script in scripts])

    @cached_property
    def _python(self) -> str | None:
        if self.home and self.home.python:
            return self.home.python
        return self.profile.sandbox.python or python_of_command()

    def _other_offset(self, values: list[object]) -> str | None:
        """The UTC offset, such as "+02:00", of a cron job's next run, if it is not that of the assumed zone."""
        for value in values:
            with suppress(BadInput, OverflowError):
                fields = fields_of(value)
                moment = _moment(fields.get("next_run_at"))
                if (
                    moment is None
                    or "tz" in fields
                    or fields_of(fields.get("schedule")).get("kind") != "cron"
                ):
                    continue
                if moment.utcoffset() != moment.astimezone(self.zone).utcoffset():
                    return moment.isoformat()[-6:]
        return None

    def _config_section(self, name: str) -> dict[str, Any]:
        """A section of Hermes's config.yaml. Empty if the home is not known."""
        if self.home is None:
            return {}
        return fields_of(self.home.config.get(name))

    def _fill(self, targets: HermesTargets, fields: Entry, draft: Draft) -> None:
        if fields.keys() & _WAKELINE_FIELDS:
            draft.entry, draft.lenient = fields, False
            return
        entry = draft.entry = {name: value for name, value in fields.items() if name in Job.model_fields}
        entry |= _common_fields(fields, draft)
        self._fill_targets(targets, fields, draft)
        entry.setdefault("timeout", self.home.timeout if self.home else 3600)
        entry.setdefault("media_lines", True)
        if flag(fields.get("no_agent", False), "no_agent"):
            for name in _AGENT_FIELDS:
                entry.pop(name, None)
            entry["kind"] = "script"
            entry.setdefault("silent", False)
            entry.setdefault("format", "markdown")
        else:
            self._fill_prompt(fields, draft)
        monitor_script = text(fields.get("monitor_script"))
        self._fill_runtime(draft, monitor_script)
        if text(fields.get("monitor_url")) and not monitor_script:
            watch_on_schedule(draft, {"kind": "url", "url": text(fields["monitor_url"])}, "monitor_url")
        if self.home:
            apply_rights(draft, self.home, self.profile, migrating=self.scripts is not None)
        if text(fields.get("profile")) not in ("", "default", self.home.root.name if self.home else ""):
            draft.hold(
                "profile: it ran with the settings and keys of another profile, and would get this one's."
            )
        draft.warn_of_dropped(fields, _HARMLESS_FIELDS)
        draft.hold_for_unknown(fields, _KNOWN_FIELDS)

    def _fill_targets(self, targets: HermesTargets, fields: Entry, draft: Draft) -> None:
        entry = draft.entry
        entry["deliver"] = targets.of(fields.get("deliver"), draft)
        for target in filter(is_bot_chat, words(fields.get("deliver"))):
            self._hand_to_bot(target, draft)
        if fields.get("failure_deliver"):
            entry["alert_to"] = targets.of(fields["failure_deliver"], draft)
            if entry["alert_to"] in ("local", ["local"]):
                draft.warnings.append(
                    "failure_deliver: Wakeline hides no failure, so they go to the home channel."
                )

    def _hand_to_bot(self, target: str, draft: Draft) -> None:
        """`bot-chat` gives a job's output to the agent, in a chat of its own. Here that is a wake after the job."""
        if not (self.scripts and self.home) or target.lower() != BOT_CHAT:
            draft.hold(
                f"deliver: no agent would get its output, as it did through {target[:60]}. "
                "Only `migrate` carries that over, and only for the job's own profile."
            )
            return
        wake = Draft(draft.where, {"kind": "prompt", "script": BOT_CHAT_SCRIPT}, holds=draft.holds)
        wake.entry["toolsets"] = self._toolsets({}, wake)
        if self.home.backend == "local":
            wake.entry["runtime"] = "host"
        apply_rights(wake, self.home, self.profile, migrating=True)
        draft.after = wake.entry | {
            "kind": "wake",
            "name": f"{(draft.entry['name'] or 'Output')[:150]}, for the agent",
            "note": "A scheduled job has sent you its output. Do what it calls for, and tell the user what matters.",
            "deliver": "local",
            "overlap": "queue",
            "until": "never",
        }
        draft.warnings.append(
            "deliver: for bot-chat, a wake after the job takes its output to `wakeline chat`."
        )

    def _fill_prompt(self, fields: Entry, draft: Draft) -> None:
        draft.entry |= {
            "kind": "prompt",
            "prompt": fields.get("prompt") or None,
            "skills": words(fields.get("skills")) or words(fields.get("skill")),
            "context_from": [job_id(source) for source in words(fields.get("context_from"))],
            "toolsets": self._toolsets(fields, draft),
        }
        fill_model(fields, draft, self.home, self.profile, migrating=self.scripts is not None)

    def _toolsets(self, fields: Entry, draft: Draft) -> object:
        default = self._config_section("platform_toolsets").get("cron")
        own = words(fields.get("enabled_toolsets"))
        named = own or words(default)
        toolsets = fields.get("toolsets")
        if named:
            setting = "enabled_toolsets" if own else "platform_toolsets.cron"
            toolsets = our_toolsets(named, setting, self.profile, draft)
        disabled = words(self._config_section("agent").get("disabled_toolsets"))
        if disabled:
            return without_disabled(disabled, toolsets, self.profile)
        return toolsets

    def _fill_runtime(self, draft: Draft, monitor_script: str) -> None:
        """Puts the job on the host if Hermes ran it there.

        Hermes always runs a script on the host. It runs its agent's commands there unless a sandbox is set.
        """
        entry = draft.entry
        for name in ("cwd", "script"):
            draft.warn_of_windows_path(name, entry[name] or "")
        has_script = bool(entry["script"] or monitor_script)
        has_shell = has_toolset(draft, "terminal") or has_toolset(draft, "file")
        monitor_source = ""
        if monitor_script:
            monitor_source = self._watch_script(monitor_script, draft)
        sandboxed = self.home is not None and self.home.backend != "local"
        ran_on_host = has_script or (has_shell and not sandboxed)
        if not ran_on_host:
            return
        entry.setdefault("runtime", "host")
        if entry["runtime"] != "host":
            return
        if sandboxed and has_shell and USER_KINDS[entry["kind"]].uses_model:
            draft.hold(
                "Its script runs on the host, so its agent's commands do too, where Hermes kept them in a sandbox. "
                "`cron update JOB --runtime container --no-keep-children --unset interpreter` moves both."
            )
        source = self._fill_script(draft) if entry["script"] else ""
        entry.setdefault("keep_children", True)
        entry.setdefault("env_allowlist", self._env_allowlist(f"{source}\n{monitor_source}"))
        if self.home:
            entry.setdefault("env", _environment(self.home, has_script))

    def _watch_script(self, given: str, draft: Draft) -> str:
        """Makes the job a watcher of its monitor script's output. Returns the script's source."""
        name, path = self._locate_script(given)
        if not os.path.isfile(self.profile.scripts / name):
            draft.warnings.append(f"monitor_script: {path} is not a file. Copy the script there.")
        interpreter = text(draft.entry.get("interpreter")) or self._interpreter(given, path) or "python3"
        command = shlex.join([interpreter, str(path)])
        if not draft.entry["cwd"]:
            command = f"cd {shlex.quote(str(path.parent))} && {command}"
        watch_on_schedule(draft, {"kind": "command", "command": command}, "monitor_script")
        return self._source(name)

    def _fill_script(self, draft: Draft) -> str:
        """Sets the job's script, folder and interpreter. Returns the script's source."""
        entry = draft.entry
        given = entry["script"]
        workdir = entry["cwd"]
        entry["script"], path = self._locate_script(given)
        if not os.path.isfile(self.profile.scripts / entry["script"]) and "script" not in draft.covered:
            draft.warnings.append(f"script: {path} is not a file. Copy the script there.")
            draft.covered.add("script")
        if not workdir:
            entry["cwd"] = str(path.parent)
            if not os.path.isdir(path.parent):
                draft.covered.add("cwd")
        entry.setdefault("interpreter", self._interpreter(given, path))
        source = self._source(entry["script"])
        if workdir:
            draft.warnings += files_left_beside(self.profile.scripts / entry["script"], source, workdir)
        return source

    def _interpreter(self, script: str, path: Path) -> str | None:
        """Hermes chooses by the file's ending, and never by its #! line. None leaves the choice to Wakeline."""
        if not _is_python(script):
            return "bash"
        if self._python:
            return self._python
        if path.suffix.lower() == ".py":
            return None
        return "python3"

    def _env_allowlist(self, source: str) -> list[str]:
        names = list(SESSION_VARIABLES)
        if self.home:
            # Listing a name that our .env lacks causes a warning, so that is done only if the script uses it.
            used = set(re.findall(r"\w+", source))
            names += [name for name in self.home.script_variables if name in self.profile.env or name in used]
        return list(dict.fromkeys(names))[:256]

    def _source(self, script: str) -> str:
        return source_of(self.profile.scripts / script)

    def _locate_script(self, given: str) -> tuple[str, Path]:
        """The value for the job's `script` field, and the file that it stands for."""
        theirs = self.home.root / "scripts" if self.home else None
        # Hermes takes a full path too, but only one into its scripts folder.
        parts = re.split(r"[\\/]\.?hermes[\\/](?:profiles[\\/][\w-]+[\\/])?scripts[\\/]", given)
        name = given.removeprefix(f"{theirs}/")
        if len(parts) > 1:
            name = parts[-1].replace("\\", "/")
        ours = (self.scripts or self.profile.scripts) / name
        if theirs:
            original = theirs / name
            with suppress(OSError, ValueError):
                if original.is_file() and self._must_use_original(original, ours):
                    return str(original), original
        return name, ours

    def _must_use_original(self, original: Path, ours: Path) -> bool:
        if self.scripts is None:  # a plain import copies nothing
            return not ours.exists()
        # A migration replaces no file, and the job must not run another script of the same name.
        return ours.exists() and not filecmp.cmp(original, ours, shallow=False)


def _common_fields(fields: Entry, draft: Draft) -> Entry:
    return {
        "id": job_id(fields.get("id")),
        "name": job_name(fields.get("name")),
        "description": text(fields.get("description") or fields.get("notes")) or None,
        "schedule": _schedule(fields, draft),
        "tz": text(fields.get("tz") or fields.get("timezone")) or None,
        "script": text(fields.get("script")) or None,
        "cwd": text(fields.get("workdir") or fields.get("cwd")) or None,
        "origin": origin_of(fields.get("origin")),
        **_state(fields),
    }


def _hold_jobs_by_clock(drafts: Drafts, reason: str) -> None:
    """Holds the jobs whose times depend on the zone that is assumed for them."""
    for draft in drafts.jobs:
        schedule = draft.entry.get("schedule")
        by_clock = isinstance(schedule, dict) and ("expr" in schedule or "checked" in schedule)
        if by_clock and not (draft.entry.get("tz") or fields_of(schedule).get("tz")):
            draft.hold(reason)


def _environment(home: HermesHome, has_script: bool) -> dict[str, str]:
    env = {"HERMES_HOME": str(home.root)}
    if "PATH" in home.service:
        env["PATH"] = home.service["PATH"]
    if has_script:
        env |= zone_variable(home)
    return env


def _is_python(script: str) -> bool:
    return not script.lower().endswith((".sh", ".bash"))


def _moment(value: object) -> datetime | None:
    """The time in an ISO text. None if it is not one, or has no UTC offset."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text(value))
        return moment if moment.tzinfo else None
    return None


def _schedule(fields: Entry, draft: Draft) -> object:
    given = fields.get("schedule") or fields.get("cron")
    if isinstance(given, str):
        return to_debian_cron(given, "last", draft.warnings)
    if not isinstance(given, Mapping):
        return given
    schedule = fields_of(given)
    known = ("kind", "display", "tz", "expr", "minutes", "seconds", "run_at")
    draft.hold_for_unknown(schedule, known, "schedule.")
    kind = text(schedule.get("kind")).lower()
    kept = {"cron": ("expr",), "interval": ("minutes", "seconds"), "once": ("run_at",)}.get(kind)
    if kept:
        schedule = {name: schedule[name] for name in ("kind", "display", "tz", *kept) if name in schedule}
    if isinstance(schedule.get("expr"), str):
        schedule["expr"] = to_debian_cron(schedule["expr"], "last", draft.warnings)
        if schedule["expr"].startswith("every "):
            return schedule["expr"]
    if kind == "interval" and "minutes" in schedule:
        _anchor_interval(schedule, _moment(fields.get("next_run_at")))
    return schedule


def _anchor_interval(schedule: Entry, next_run: datetime | None) -> None:
    """Lets an interval count from one step before its next run, so that it fires when it would have in Hermes."""
    if next_run is None:
        return
    with suppress(OverflowError):
        step = timedelta(minutes=number(schedule["minutes"], "schedule.minutes"))
        schedule["anchor"] = (next_run - step).astimezone(UTC).isoformat(timespec="milliseconds")


def _state(fields: Entry) -> Entry:
    state = text(fields.get("state")).lower()
    repeat = fields.get("repeat")
    counts = fields_of(repeat) if isinstance(repeat, Mapping) else {"times": repeat}
    times = text(counts.get("times")).lower()
    limit = 0
    if times not in ("", "forever"):
        limit = int(number(times, "repeat.times"))
    return {
        "repeat": limit if limit > 0 else None,
        "fires": int(number(counts.get("completed", 0), "repeat.completed")),
        "enabled": flag(fields.get("enabled", True), "enabled") and state != "paused",
        "state": "completed" if state == "completed" else None,
        "paused_reason": text(fields.get("paused_reason") or fields.get("disabled_reason")) or None,
    }
