"""hermes-agent's own job store and tick."""

import time
from datetime import UTC, datetime

from cron import jobs, scheduler


def store(script: str, count: int, due: int) -> None:
    """Replaces all jobs. Its `create_job` rewrites the whole file, so it makes only the first."""
    jobs.save_jobs([])
    first = jobs.create_job(None, "every 1d", script=script, no_agent=True, deliver="local")
    now = {"next_run_at": datetime.now(UTC).isoformat()}
    jobs.save_jobs(
        [first | {"id": f"{n:012x}", "name": f"job-{n}"} | (now if n < due else {}) for n in range(count)]
    )


def store_prompt(prompt: str) -> None:
    """Adds a prompt job with the default tools, which is due now."""
    job = jobs.create_job(prompt, "every 1d", name="job-0", deliver="local")
    jobs.trigger_job(job["id"])


def tick() -> tuple[float, int]:
    """Its seconds, without the wait for the tick or its imports, and how many jobs are marked as gone well."""
    started = time.perf_counter()
    scheduler.tick(verbose=False)
    seconds = time.perf_counter() - started
    return seconds, sum(job.get("last_status") == "ok" for job in jobs.load_jobs())
