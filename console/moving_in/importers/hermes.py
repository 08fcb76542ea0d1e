"""Hermes Agent's jobs as ours."""

import filecmp
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from console.moving_in.importers.cron_dialects import in_debians_terms
from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.hermes_home import HermesHome, python_of_command
from console.moving_in.importers.hermes_scripts import (
    clock_of,
    files_left_beside,
    masked_variables,
    source_of,
)
from console.moving_in.importers.hermes_targets import origin_of, targets_of
from console.moving_in.importers.hermes_toolsets import our_toolsets, without
from console.moving_in.importers.values import flag, group, job_id, job_name, number, text, words
from wakeline.access.programs import SESSION_VARIABLES
from wakeline.common.errors import BadInput
from wakeline.common.fields import field_name
from wakeline.config.home import Profile
from wakeline.model.entries import STATE_FIELDS, Entry
from wakeline.model.jobs import Job
from wakeline.operations.imports import ImportProblem

_ITS_OWN = {
    "no_agent",
    "workdir",
    "enabled_toolsets",
    "skill",
    "cron",
    "provider",
    "base_url",
    "failure_deliver",
}
_RECORDS = {
    *("fire_claim", "run_claim", "failure_streak", "last_dispatch", "drift_alerted", "disabled_at"),
    *("disabled_reason", "provider_snapshot", "model_snapshot"),
}
_READ = {*Job.model_fields, *STATE_FIELDS, *_ITS_OWN, *_RECORDS, "notes", "timezone"}
_OURS_ALONE = {"kind", "command", "text", "note"}
_FOR_THE_AGENT = ("prompt", "skills", "model", "toolsets", "context_from")


def is_hermes_entry(value: object) -> bool:
    names = set(map(field_name, value)) if isinstance(value, Mapping) else set()
    return bool(names & {*_ITS_OWN, "schedule_display"}) and not names & _OURS_ALONE


@dataclass(frozen=True)
class HermesJobs:
    profile: Profile
    zone: ZoneInfo
    home: HermesHome | None
    # Where the scripts will be. None: each stays in the home, unless the profile has one of its name.
    scripts: Path | None = None

    def read(self, values: list[object], where: str) -> Drafts:
        drafts = drafts_of(values, where, self._fill)
        if offset := self._other_offset(values):
            message = (
                f"Hermes wrote these jobs' times at UTC{offset}, and they are read in {self.zone.key}. "
                "If that is not your zone, import again with --tz ZONE."
            )
            drafts.problems.append(ImportProblem(where, message, "warning"))
        if not self._python and any(_is_python(str(d.entry.get("script") or ".sh")) for d in drafts.jobs):
            message = (
                "Hermes's Python was not found, so its scripts may miss packages. "
                "Name it in `sandbox.python` and import again, or use `cron update --interpreter`."
            )
            drafts.problems.append(ImportProblem(where, message, "warning"))
        if self.home:
            sources = map(
                self._source, {str(d.entry["script"]) for d in drafts.jobs if d.entry.get("script")}
            )
            drafts.problems += [
                ImportProblem(where, m, "warning") for m in masked_variables(self.home, sources)
            ]
        return drafts

    @cached_property
    def _python(self) -> str | None:
        return (self.home and self.home.python) or self.profile.sandbox.python or python_of_command()

    def _other_offset(self, values: list[object]) -> str | None:
        for value in values:
            with suppress(BadInput, OverflowError):
                fields = group(value)
                moment = _moment(fields.get("next_run_at"))
                fixed = moment and group(fields.get("schedule")).get("kind") == "cron" and "tz" not in fields
                if moment and fixed and moment.utcoffset() != moment.astimezone(self.zone).utcoffset():
                    return moment.isoformat()[-6:]
        return None

    def _fill(self, fields: Entry, draft: Draft) -> None:
        if fields.keys() & _OURS_ALONE:
            draft.entry, draft.lenient = fields, False
            return
        entry = draft.entry = {name: value for name, value in fields.items() if name in Job.model_fields}
        entry |= {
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
        entry["deliver"] = targets_of(fields.get("deliver"), draft, self.home)
        if fields.get("failure_deliver"):
            entry["alert_to"] = targets_of(fields["failure_deliver"], draft, self.home)
            if entry["alert_to"] in ("local", ["local"]):
                draft.warnings.append(
                    "failure_deliver: Wakeline hides no failure, so they go to the home channel."
                )
        entry.setdefault("timeout", self.home.timeout if self.home else 3600)
        if flag(fields.get("no_agent", False), "no_agent"):
            for name in _FOR_THE_AGENT:
                entry.pop(name, None)
            entry["kind"] = "script"
            entry.setdefault("silent", False)
            entry.setdefault("format", "markdown")
        else:
            self._fill_prompt(fields, draft)
        self._place(draft)
        draft.not_honoured(fields, _READ)

    def _fill_prompt(self, fields: Entry, draft: Draft) -> None:
        usual = group(self.home.config.get("platform_toolsets")).get("cron") if self.home else None
        named = words(fields.get("enabled_toolsets")) or words(usual)
        draft.entry |= {
            "kind": "prompt",
            "prompt": fields.get("prompt") or None,
            "skills": words(fields.get("skills")) or words(fields.get("skill")),
            "model": text(fields.get("model")) or None,
            "context_from": [job_id(source) for source in words(fields.get("context_from"))],
            "toolsets": our_toolsets(named, self.profile, draft) if named else fields.get("toolsets"),
        }
        if self.home and (denied := words(group(self.home.config.get("agent")).get("disabled_toolsets"))):
            draft.entry["toolsets"] = without(denied, draft.entry["toolsets"], self.profile)
        main = group(self.home.config.get("model")) if self.home and self.scripts else {}
        own = [
            name for name in ("provider", "base_url") if text(fields.get(name)) not in ("", main.get(name))
        ]
        if own:
            draft.warnings.append(
                f"{', '.join(own)}: not honoured, so the job asks the profile's server. "
                "For another server, list its model under `model.fallbacks` in config.yaml."
            )

    def _place(self, draft: Draft) -> None:
        """Hermes runs a script on the host whatever else is set, and by default its agent's commands too."""
        entry, home = draft.entry, self.home
        script, toolsets = entry["script"], entry.get("toolsets")
        for name in ("cwd", "script"):
            draft.check_path(name, entry[name] or "")
        local = not home or home.backend == "local"
        has_shell = not isinstance(toolsets, list) or "terminal" in toolsets or "file" in toolsets
        if not (script or (local and has_shell)) or entry.setdefault("runtime", "host") != "host":
            return
        if script and not local and entry["kind"] == "prompt" and has_shell:
            draft.warnings.append(
                "Its script runs on the host, so its agent's commands do too, where Hermes kept them in a sandbox. "
                "`cron update --runtime container --no-keep-children --unset interpreter` moves both."
            )
        source = ""
        if script:
            entry["script"], path = self._script(script)
            if not os.path.isfile(self.profile.scripts / entry["script"]) and "script" not in draft.covered:
                draft.warnings.append(f"script: {path} is not a file. Copy the script there.")
                draft.covered.add("script")
            if not entry["cwd"] and not os.path.isdir(path.parent):
                draft.covered.add("cwd")
            workdir, entry["cwd"] = entry["cwd"], entry["cwd"] or str(path.parent)
            # Hermes goes by the file's ending, and never by its #! line.
            fallback = None if path.suffix.lower() == ".py" else "python3"
            entry.setdefault("interpreter", (self._python or fallback) if _is_python(script) else "bash")
            source = self._source(entry["script"])
            if workdir:
                draft.warnings += files_left_beside(self.profile.scripts / entry["script"], source, workdir)
        entry.setdefault("keep_children", True)
        # A name that is not in our .env is listed only if the script uses it, so that the warning means something.
        used = set(re.findall(r"\w+", source))
        names = [n for n in (home.script_variables if home else ()) if n in self.profile.env or n in used]
        entry.setdefault("env_allowlist", [*dict.fromkeys([*SESSION_VARIABLES, *names])][:256])
        if home:
            search = {"PATH": home.service["PATH"]} if "PATH" in home.service else {}
            clock = clock_of(home) if script else {}
            entry.setdefault("env", {"HERMES_HOME": str(home.root), **search, **clock})

    def _source(self, script: str) -> str:
        return source_of(self.profile.scripts / script)

    def _script(self, given: str) -> tuple[str, Path]:
        """What the job calls its script, and where that is."""
        theirs = self.home.root / "scripts" if self.home else None
        # Hermes takes a full path too, but only one into its scripts folder.
        inside = re.split(r"[\\/]\.?hermes[\\/](?:profiles[\\/][\w-]+[\\/])?scripts[\\/]", given)
        name = inside[-1].replace("\\", "/") if len(inside) > 1 else given.removeprefix(f"{theirs}/")
        ours = (self.scripts or self.profile.scripts) / name
        with suppress(OSError, ValueError):
            if theirs and (original := theirs / name).is_file():
                # A migration replaces no file, and the job must not run another script of the same name.
                taken = ours.exists() and not filecmp.cmp(original, ours, shallow=False)
                if taken if self.scripts else not ours.exists():
                    return str(original), original
        return name, ours


def _is_python(script: str) -> bool:
    return not script.lower().endswith((".sh", ".bash"))


def _moment(value: object) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text(value))
        return moment if moment.tzinfo else None
    return None


def _schedule(fields: Entry, draft: Draft) -> object:
    given = fields.get("schedule") or fields.get("cron")
    if isinstance(given, str):
        return in_debians_terms(given, "last", draft)
    if not isinstance(given, Mapping):
        return given
    schedule = group(given)
    draft.not_honoured(
        schedule, ("kind", "display", "tz", "expr", "minutes", "seconds", "run_at"), "schedule."
    )
    kind = text(schedule.get("kind")).lower()
    kept = {"cron": ("expr",), "interval": ("minutes", "seconds"), "once": ("run_at",)}.get(kind)
    if kept:
        schedule = {name: schedule[name] for name in ("kind", "display", "tz", *kept) if name in schedule}
    if isinstance(schedule.get("expr"), str):
        schedule["expr"] = in_debians_terms(schedule["expr"], "last", draft)
        if schedule["expr"].startswith("every "):
            return schedule["expr"]
    if kind == "interval" and "minutes" in schedule and (due := _moment(fields.get("next_run_at"))):
        with suppress(OverflowError):
            step = timedelta(minutes=number(schedule["minutes"], "schedule.minutes"))
            schedule["anchor"] = (due - step).astimezone(UTC).isoformat(timespec="milliseconds")
    return schedule


def _state(fields: Entry) -> Entry:
    repeat, state = fields.get("repeat"), text(fields.get("state")).lower()
    counts = group(repeat) if isinstance(repeat, Mapping) else {"times": repeat}
    times = text(counts.get("times")).lower()
    limit = 0 if times in ("", "forever") else int(number(times, "repeat.times"))
    return {
        "repeat": limit if limit > 0 else None,
        "fires": int(number(counts.get("completed", 0), "repeat.completed")),
        "enabled": flag(fields.get("enabled", True), "enabled") and state != "paused",
        "state": "completed" if state == "completed" else None,
        "paused_reason": text(fields.get("paused_reason") or fields.get("disabled_reason")) or None,
    }
