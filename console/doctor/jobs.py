"""Checks that each job has what it needs: its folder, variables, targets and program."""

import os
import shutil
from collections.abc import Iterator
from functools import partial

from console.doctor.result import CheckResult, failed, guarded
from wakeline.access.folders import placement_for
from wakeline.access.programs import argv_for
from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.operations.checks import cautions, expect_every_warnings, placement_warnings, unmet_needs
from wakeline.operations.context import Context
from wakeline.operations.placement import runs_here
from worker.public import check_container, check_volume


def examine_jobs(context: Context, jobs: list[Job]) -> list[CheckResult]:
    """One result for each problem, or a single `ok` if no job has any."""
    problems = []
    for job in jobs:
        name = f"job {job.name}"
        problems += guarded(name, partial(_check_job, context, job, name))
    if jobs and not problems:
        return [CheckResult("jobs", "ok", f"{len(jobs)} checked")]
    return problems


def _check_job(context: Context, job: Job, name: str) -> Iterator[CheckResult]:
    unmet = unmet_needs(context, job)
    for error in unmet:
        yield failed(name, error)
    for text in cautions(context, job):
        yield CheckResult(name, "failed", text)
    for text in (*placement_warnings(context, job), *expect_every_warnings(job)):
        yield CheckResult(name, "warning", text)
    starts_a_program = job.command or job.script or job.verify
    if unmet or not starts_a_program or not runs_here(job, context.profile):
        return
    try:
        if job.container:
            check_container(job.container)
        for volume in placement_for(job, context.profile).volumes:
            check_volume(volume.name)
    except WakelineError as error:
        yield failed(name, error)
    if program := _missing_program(job, context.profile):
        yield CheckResult(
            name, "failed", f"there is no program {program!r}", "Install it, or correct its name."
        )


def _missing_program(job: Job, profile: Profile) -> str | None:
    """The program that a host job starts, if this machine lacks it. A container's programs are not checked."""
    placement = placement_for(job, profile)
    program = argv_for(job, placement, profile)[0]
    if placement.runtime != "host":
        return None
    if program == str(placement.script):
        program = _interpreter(program) or program
    path = program
    if "/" in program:
        path = str(placement.cwd / program)
    if shutil.which(path, path=job.env.get("PATH")):
        return None
    return program


def _interpreter(script: str) -> str | None:
    """The program that a script's #! line names. For `#!/usr/bin/env -S python3 -u`, that is `python3`."""
    with open(script, "rb") as file:
        line = os.fsdecode(file.readline(256)).rstrip("\n")
    if not line.startswith("#!"):
        return None
    words = [word for word in line.removeprefix("#!").split(" ") if word]
    if not words:
        return None
    program, *arguments = words
    if program.endswith("/env"):
        for word in arguments:
            if not word.startswith("-") and "=" not in word:
                return word
    return program
