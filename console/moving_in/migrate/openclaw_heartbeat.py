"""Carries over an OpenClaw agent's heartbeat, and the checklists of its jobs.

Older versions have the heartbeat in their settings, and its checklist in HEARTBEAT.md. Later ones add a job with a
`heartbeat` payload, and keep each job's checklist in SQLite. The newest turn the heartbeat into an ordinary job.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Draft, is_set
from console.moving_in.importers.openclaw import is_heartbeat
from console.moving_in.importers.values import fields_of, number, text
from console.moving_in.migrate.openclaw_home import Database
from console.moving_in.migrate.source_profile import JOB_SCRIPTS
from wakeline.common.documents.files import read_text
from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput
from wakeline.model.entries import Entry, id_of, read_entry

_SCRIPT = "openclaw_checklist.py"
_CARRIED = (
    "every",
    "prompt",
    "target",
    "to",
    "accountid",
    "directpolicy",
    "model",
    "activehours",
    "ackmaxchars",
    "timeoutseconds",
    "session",
    "agentid",
)
_HARMLESS = (
    "lightcontext",
    "isolatedsession",
    "includereasoning",
    "skipwhenbusy",
    "suppresstoolerrorwarnings",
    "includesystempromptsection",
)
_TASKS_BLOCK = re.compile(r"^tasks:\s*-\s*name:", re.MULTILINE)


@dataclass(frozen=True)
class Heartbeat:
    settings: dict[str, Any]  # the agent's `heartbeat`, merged with the defaults
    workspace: Path
    database: Database
    has_owner: bool  # whether the owner's private chat is known
    files: dict[str, Path | str] = field(default_factory=dict)  # what `add_checklist` needs in the profile

    def job(self) -> Entry | None:
        """The heartbeat of an older OpenClaw, as the job that a later one has. None if it is off."""
        every = text(self.settings.get("every")) or "30m"
        if re.fullmatch(r"0[smh]?", every):
            return None
        if every.isdigit():
            every += "m"
        try:
            schedule: Entry = {"kind": "every", "everyMs": parse_duration(every) * 1000}
        except BadInput:
            schedule = {"kind": f"every {every}"}  # the job is held, as for any unknown kind
        return {"id": "heartbeat", "schedule": schedule, "payload": {"kind": "heartbeat"}}

    def completed(self, job: object) -> object:
        """A job with what it takes from the heartbeat's settings, in OpenClaw's own format."""
        if not isinstance(job, dict):
            return job
        settings = self.settings
        inherited = {"activeHours": settings.get("activehours"), "delivery": self._delivery()}
        if text(job.get("declarationKey")).startswith("heartbeat-task:"):
            return job | inherited
        if job.get("payload") != {"kind": "heartbeat"}:
            return job
        payload = {
            "kind": "heartbeat",
            "text": settings.get("prompt"),
            "model": settings.get("model"),
            "timeoutSeconds": settings.get("timeoutseconds"),
        }
        return job | inherited | {"payload": payload, "sessionKey": settings.get("session")}

    def _delivery(self) -> Entry:
        settings = self.settings
        target = text(settings.get("target"))
        if target == "none":
            return {"mode": "none"}
        delivery = {"directPolicy": settings.get("directpolicy"), "accountId": settings.get("accountid")}
        if target == "owner" or (not target and not settings.get("to") and self.has_owner):
            return delivery | {"target": "owner"}
        return delivery | {"channel": target, "to": settings.get("to")}

    def add_checklist(self, fields: Entry, draft: Draft) -> None:
        """Gives a job a script that prints its checklist. If that prints nothing, no model is asked."""
        entry, payload = draft.entry, fields_of(fields.get("payload"))
        scratch = self._scratch(text(fields.get("id")))
        in_settings = payload.get("kind") == "heartbeat"
        if scratch is None and not is_heartbeat(fields):
            return
        place = f"checklists/{id_of(read_entry(entry))}.md"
        file = self.workspace / "HEARTBEAT.md"
        if scratch is None and in_settings:
            scratch = read_text(file)
            if entry.get("runtime") == "host":  # a container cannot see the workspace, so it gets a copy
                place = str(file)
        if scratch is not None and not place.startswith("/"):
            self.files[f"scripts/{place}"] = scratch
            draft.warnings.append(f"Its checklist is now scripts/{place} in the profile. Edit it there.")
        self.files[f"scripts/{_SCRIPT}"] = JOB_SCRIPTS / _SCRIPT
        entry |= {"script": _SCRIPT, "args": [place]}
        draft.covered.add("script")
        if not in_settings and not is_set(payload.get("skipifscratchempty")):
            entry["args"].append("--even-if-empty")
        if in_settings:
            self._fill_from_settings(draft, scratch or "")

    def _fill_from_settings(self, draft: Draft, checklist: str) -> None:
        if "ackmaxchars" in self.settings:
            draft.entry["ack_max_chars"] = int(number(self.settings["ackmaxchars"], "heartbeat.ackMaxChars"))
        if _TASKS_BLOCK.search(checklist):
            draft.hold(
                "The `tasks:` in its checklist have intervals of their own, and would all run at each beat."
            )
        draft.warn_of_dropped(self.settings, _HARMLESS, "heartbeat.")
        draft.hold_for_unknown(self.settings, (*_CARRIED, *_HARMLESS), "heartbeat.")

    def _scratch(self, job_id: str) -> str | None:
        for row in self.database.rows("cron_job_scratch"):
            if row.get("job_id") == job_id and isinstance(row.get("content"), str):
                return str(row["content"])
        return None
