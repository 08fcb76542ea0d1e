"""The Markdown record of each finished run, in cron/output/<job id>/."""

import os
import re
import secrets
import shlex
from contextlib import suppress
from datetime import UTC
from pathlib import Path

from gateway_bridge.deciding.redaction import masked_run
from gateway_bridge.deciding.wording import as_markdown
from wakeline.common.masking import Mask
from wakeline.model.runs import Run


def _block(title: str, text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    body = text.removesuffix("\n")
    return f"## {title}\n\n{fence}\n{body}\n{fence}\n" if text else f"## {title}\n\n(empty)\n"


def render(run: Run, mask: Mask) -> str:
    def one_line(text: str) -> str:
        # Masked before it is escaped, since an escaped secret no longer matches.
        return as_markdown(mask.text(" ".join(text.split())))

    job = run.job
    times = {"Scheduled": run.scheduled_at, "Started": run.started_at, "Finished": run.finished_at}
    facts = {
        "Job": job.id,
        "Run": run.id,
        "Status": run.status,
        "Reason": run.reason and one_line(run.reason),
        "Exit code": run.exit_code,
        "Attempt": run.attempt,
        "Worker": run.worker,
        "Model": run.usage and one_line(run.usage.summary),
        "Notes": one_line(" ".join(run.notes)) or None,
        **{name: moment and moment.isoformat() for name, moment in times.items()},
    }
    lines = "".join(f"- {name}: {value}\n" for name, value in facts.items() if value is not None)
    if job.traits.sends_fixed_text:
        blocks = [_block("Message", run.output)]
        if job.verify:
            blocks.append(_block("stderr", run.stderr))
    elif job.kind in ("prompt", "wake", "chat"):
        texts = {
            "Prompt": job.prompt or job.note or str(job.command or ""),
            "Reply": run.output,
            "stdout": run.stdout,
            "stderr": run.stderr,
        }
        blocks = [_block(title, text) for title, text in texts.items()]
    else:
        words = job.command if job.command else (job.script or "", *job.args)
        command = words if isinstance(words, str) else shlex.join(map(mask.text, words))
        blocks = [_block("Command", command), _block("stdout", run.stdout), _block("stderr", run.stderr)]
    if run.change:
        blocks.insert(0, _block("Change", run.change))
    return mask.text("\n".join([f"# {one_line(job.name)}\n", lines, *blocks]))


def write_record(records: Path, run: Run, mask: Mask) -> None:
    """Writing it again, as after a crash or a late result, replaces it."""
    folder = records / run.job_id
    folder.mkdir(parents=True, exist_ok=True)
    # No Path for these: it interns each name, and some releases of Python 3.12 never free those.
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
