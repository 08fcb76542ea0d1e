"""Turns the jobs of Hermes Agent into drafts of Wakeline's jobs."""

import filecmp
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.hermes_home import HermesHome, python_of_command
from console.moving_in.importers.hermes_scripts import (
    files_left_beside,
    masked_variables,
    source_of,
    zone_variable,
)
from console.moving_in.importers.hermes_targets import origin_of, targets_of
from console.moving_in.importers.hermes_toolsets import our_toolsets, without_disabled
from console.moving_in.importers.values import fields_of, flag, job_id, job_name, number, text, words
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
    "provider_snapshot",
    "model_snapshot",
}
_KNOWN_FIELDS = {*Job.model_fields, *STATE_FIELDS, *_HERMES_FIELDS, *_RUN_RECORDS, "notes", "timezone"}
_WAKELINE_FIELDS = {"kind", "command", "text", "note"}
_AGENT_FIELDS = ("prompt", "skills", "model", "toolsets", "context_from")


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

    def read(self, values: list[object], where: str) -> Drafts:
        drafts = drafts_of(values, where, self._fill)
        for warning in self._file_warnings(values, drafts):
            drafts.problems.append(ImportProblem(where, warning, "warning"))
        return drafts

    def _file_warnings(self, values: list[object], drafts: Drafts) -> Iterator[str]:
        offset = self._other_offset(values)
        if offset:
            yield (
                f"Hermes wrote these jobs' times at UTC{offset}, and they are read in {self.zone.key}. "
                "If that is not your zone, import again with --tz ZONE."
            )
        scripts = {str(draft.entry["script"]) for draft in drafts.jobs if draft.entry.get("script")}
        if not self._python and any(_is_python(script) for script in scripts):
            yield (
                "Hermes's Python was not found, so its scripts may miss packages. "
                "Name it in `sandbox.python` and import again, or use `cron update --interpreter`."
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

    def _fill(self, fields: Entry, draft: Draft) -> None:
        if fields.keys() & _WAKELINE_FIELDS:
            draft.entry, draft.lenient = fields, False
            return
        entry = draft.entry = {name: value for name, value in fields.items() if name in Job.model_fields}
        entry |= _common_fields(fields, draft)
        self._fill_targets(fields, draft)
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
        self._fill_runtime(draft)
        draft.warn_of_ignored(fields, _KNOWN_FIELDS)

    def _fill_targets(self, fields: Entry, draft: Draft) -> None:
        entry = draft.entry
        entry["deliver"] = targets_of(fields.get("deliver"), draft, self.home)
        if fields.get("failure_deliver"):
            entry["alert_to"] = targets_of(fields["failure_deliver"], draft, self.home)
            if entry["alert_to"] in ("local", ["local"]):
                draft.warnings.append(
                    "failure_deliver: Wakeline hides no failure, so they go to the home channel."
                )

    def _fill_prompt(self, fields: Entry, draft: Draft) -> None:
        draft.entry |= {
            "kind": "prompt",
            "prompt": fields.get("prompt") or None,
            "skills": words(fields.get("skills")) or words(fields.get("skill")),
            "model": text(fields.get("model")) or None,
            "context_from": [job_id(source) for source in words(fields.get("context_from"))],
            "toolsets": self._toolsets(fields, draft),
        }
        self._warn_of_own_server(fields, draft)

    def _toolsets(self, fields: Entry, draft: Draft) -> object:
        default = self._config_section("platform_toolsets").get("cron")
        named = words(fields.get("enabled_toolsets")) or words(default)
        toolsets = fields.get("toolsets")
        if named:
            toolsets = our_toolsets(named, self.profile, draft)
        disabled = words(self._config_section("agent").get("disabled_toolsets"))
        if disabled:
            return without_disabled(disabled, toolsets, self.profile)
        return toolsets

    def _warn_of_own_server(self, fields: Entry, draft: Draft) -> None:
        # A migration brings Hermes's main model along, so a job that names the same server loses nothing.
        main = self._config_section("model") if self.scripts else {}
        own = [
            name for name in ("provider", "base_url") if text(fields.get(name)) not in ("", main.get(name))
        ]
        if own:
            draft.warnings.append(
                f"{', '.join(own)}: not honoured, so the job asks the profile's server. "
                "For another server, list its model under `model.fallbacks` in config.yaml."
            )

    def _fill_runtime(self, draft: Draft) -> None:
        """Puts the job on the host if Hermes ran it there.

        Hermes always runs a script on the host. It runs its agent's commands there unless a sandbox is set.
        """
        entry = draft.entry
        for name in ("cwd", "script"):
            draft.warn_of_windows_path(name, entry[name] or "")
        has_script = bool(entry["script"])
        has_shell = _has_shell(entry.get("toolsets"))
        sandboxed = self.home is not None and self.home.backend != "local"
        ran_on_host = has_script or (has_shell and not sandboxed)
        if not ran_on_host:
            return
        entry.setdefault("runtime", "host")
        if entry["runtime"] != "host":
            return
        if sandboxed and has_shell and USER_KINDS[entry["kind"]].uses_model:
            draft.warnings.append(
                "Its script runs on the host, so its agent's commands do too, where Hermes kept them in a sandbox. "
                "`cron update --runtime container --no-keep-children --unset interpreter` moves both."
            )
        source = self._fill_script(draft) if has_script else ""
        entry.setdefault("keep_children", True)
        entry.setdefault("env_allowlist", self._env_allowlist(source))
        if self.home:
            entry.setdefault("env", _environment(self.home, has_script))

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


def _has_shell(toolsets: object) -> bool:
    """Whether the agent can run commands or touch files. With no list of toolsets, it has them all."""
    return not isinstance(toolsets, list) or "terminal" in toolsets or "file" in toolsets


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
    draft.warn_of_ignored(
        schedule, ("kind", "display", "tz", "expr", "minutes", "seconds", "run_at"), "schedule."
    )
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
