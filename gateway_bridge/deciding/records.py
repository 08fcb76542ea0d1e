"""Renders and saves the Markdown record of a finished run, in cron/output/<job id>/."""

import os
import secrets
import shlex
from contextlib import suppress
from datetime import UTC
from pathlib import Path

from gateway_bridge.deciding.redaction import masked_run
from gateway_bridge.deciding.wording import as_markdown
from gateway_bridge.text.commonmark import fenced
from wakeline.common.masking import Mask
from wakeline.model.params import values_as_lines
from wakeline.model.runs import Run


def _section(title: str, text: str) -> str:
    body = fenced(text.removesuffix("\n")) if text else "(empty)"
    return f"## {title}\n\n{body}\n"


def _one_line(text: str, mask: Mask) -> str:
    # Masked before it is escaped, since an escaped secret no longer matches.
    return as_markdown(mask.text(" ".join(text.split())))


def _facts(run: Run, mask: Mask) -> str:
    """The list at the head of a record. It leaves out the facts that the run does not have."""
    facts: dict[str, object] = {"Job": run.job.id, "Run": run.id, "Status": run.status}
    if run.reason is not None:
        facts["Reason"] = _one_line(run.reason, mask)
    facts |= {"Exit code": run.exit_code, "Attempt": run.attempt, "Worker": run.worker}
    if run.usage:
        facts["Model"] = _one_line(run.usage.summary, mask)
    facts["Notes"] = _one_line(" ".join(run.notes), mask) or None
    times = {"Scheduled": run.scheduled_at, "Started": run.started_at, "Finished": run.finished_at}
    facts |= {name: moment.isoformat() for name, moment in times.items() if moment}
    return "".join(f"- {name}: {value}\n" for name, value in facts.items() if value is not None)


def _command_line(run: Run, mask: Mask) -> str:
    job = run.job
    words = job.command or (job.script or "", *job.args)
    if isinstance(words, str):
        return words
    return shlex.join(map(mask.text, words))


def _texts(run: Run, mask: Mask) -> dict[str, str]:
    """What the run was given and what it produced, by the title of each section."""
    job = run.job
    texts = {}
    if run.params:
        texts["Parameters"] = values_as_lines(run.params)
    if run.change:
        texts["Change"] = run.change
    if job.traits.sends_fixed_text:
        texts["Message"] = run.output
        if job.verify:
            texts["stderr"] = run.stderr
        return texts
    if job.traits.uses_model or job.traits.answers_person:
        texts["Prompt"] = job.prompt or job.note or str(job.command or "")
        texts["Reply"] = run.output
    else:
        texts["Command"] = _command_line(run, mask)
    return texts | {"stdout": run.stdout, "stderr": run.stderr}


def render(run: Run, mask: Mask) -> str:
    title = f"# {_one_line(run.job.name, mask)}\n"
    sections = [_section(name, text) for name, text in _texts(run, mask).items()]
    return mask.text("\n".join([title, _facts(run, mask), *sections]))


def write_record(records: Path, run: Run, mask: Mask) -> None:
    """Saves a run's record. Saving it again, as after a crash or a late result, replaces it."""
    folder = records / run.job_id
    folder.mkdir(parents=True, exist_ok=True)
    # These two are strings, because Path interns each name, and some releases of Python 3.12 never free those.
    draft = os.path.join(folder, f".{secrets.token_hex(8)}.tmp")
    # In UTC, so that the names sort by time.
    final = os.path.join(folder, f"{run.scheduled_at.astimezone(UTC):%Y-%m-%d_%H-%M-%S}_{run.id}.md")
    try:
        with open(draft, "w", encoding="utf-8") as file:
            file.write(render(masked_run(run, mask), mask))
        os.replace(draft, final)
    except Exception:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise
