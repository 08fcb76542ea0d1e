"""Turns a crontab's lines into jobs that run as they did under cron."""

import os
import re
import shlex
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from console.moving_in.importers.crontab_lines import (
    CrontabLine,
    Variable,
    is_account_name,
    read_lines,
    split_input,
)
from console.moving_in.importers.drafts import Draft, Drafts
from wakeline.access.programs import user_name
from wakeline.common.containment import contained
from wakeline.common.documents import read_env
from wakeline.common.errors import BadInput, quoted
from wakeline.common.masking import secret_values
from wakeline.model.messages import digest
from wakeline.operations.imports import MAX_ENTRIES, ImportProblem
from wakeline.schedules import parse_schedule
from wakeline.schedules.spelling import tidy

ID_PREFIX = "cron-"
# Cron has no timeout, so its jobs get the longest one that Wakeline allows.
_TIMEOUT = "30d"
# Cron reads these itself, to shape its mail or to delay its jobs.
_NOT_HONOURED = ("MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING", "RANDOM_DELAY", "START_HOURS_RANGE")
_ADDRESS = re.compile(r"[^\s@,:]+@[^\s@,:]+")
_MAX_VARIABLES = 256
_SYNTAX_FIX = "Write five time fields and a command, or NAME=value, or start the line with #."


def read_crontab(text: str, where: str, zone: ZoneInfo, *, system: bool) -> Drafts:
    """`system` says that the crontab has a user column, as /etc/crontab does."""
    drafts = Drafts()
    seen = Counter[str]()
    variables = {"SHELL": "/bin/sh", "PATH": _usual_path()}
    if not contained():
        variables["LOGNAME"] = user_name()
    lines = list(islice(read_lines(text), MAX_ENTRIES + 1))
    if len(lines) > MAX_ENTRIES:
        raise BadInput(f"{where} has over {MAX_ENTRIES:,} entries", "Split it.")
    for line in lines:
        place = f"{where}, line {line.number}"
        if isinstance(line, Variable):
            warning = _set_variable(line, variables, zone)
            if warning:
                drafts.problems.append(ImportProblem(place, warning, "warning"))
            continue
        draft = Draft(place)
        drafts.jobs.append(draft)
        try:
            _fill(draft, line, variables, zone, system)
        except BadInput as error:
            draft.error = str(error)
            continue
        # Cron runs both of two equal lines, so the second gets an id of its own.
        identity = digest(f"{draft.entry['schedule']}\n{line.rest}")[:10]
        seen[identity] += 1
        draft.entry["id"] = ID_PREFIX + identity
        if seen[identity] > 1:
            draft.entry["id"] += f"-{seen[identity]}"
    return drafts


def _usual_path() -> str:
    """The PATH that cron gives its jobs: that of /etc/environment if it has one, as on Ubuntu, or cron's own."""
    if not contained():
        with suppress(BadInput):
            path = read_env(Path("/etc/environment")).get("PATH")
            if path:
                return path
    return "/usr/bin:/bin"


def _owner() -> str:
    """The name of the user who imports."""
    if contained():  # a container has the user's id and home folder, but not their name
        return Path.home().name
    return user_name()


def _set_variable(line: Variable, variables: dict[str, str], zone: ZoneInfo) -> str | None:
    """Sets a variable for the lines below it, if a job can have it. Returns a warning about it, or None."""
    name, value = line.name, line.value
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,255}", name) or name.startswith("WAKELINE_"):
        return f"{quoted(name)} cannot be a job's variable, so it is left out."
    if name in _NOT_HONOURED:
        return f"{name}: not honoured, as the import does not carry it over."
    if len(variables) >= _MAX_VARIABLES and name not in variables:
        return f"{name} is left out, as a job takes {_MAX_VARIABLES} variables."
    variables[name] = value
    return _variable_warning(name, value, variables, zone)


def _variable_warning(name: str, value: str, variables: dict[str, str], zone: ZoneInfo) -> str | None:
    if name == "MAILTO" and not all(_ADDRESS.fullmatch(part) for part in _recipients(value)):
        return (
            f"MAILTO: {quoted(value)} is not an e-mail address, so no output is sent there. "
            "Failures go to the home channel; `cron update JOB --deliver TARGET` names a target."
        )
    if (
        name == "TZ"
        and value.removeprefix("Etc/") != zone.key.removeprefix("Etc/")
        and "CRON_TZ" not in variables
    ):
        return (
            f"TZ: the commands see it, but as under cron their times are in {zone.key}. "
            f"If the times are in {value[:60]} too, import with --tz {value[:60]}."
        )
    if name == "PATH" and "$" in value:
        return "PATH: its $ is kept as it is, since cron does not expand it either."
    if secret_values({name: value}, presume=False):
        return (
            f"{name} looks secret, and is stored with the jobs, where `cron export` shows it. "
            "To keep it out, move it to .env and list it in the jobs' `env_allowlist`."
        )
    return None


def _recipients(value: str) -> list[str]:
    return value.replace(",", " ").split()


def _mail_targets(mailto: str) -> list[str]:
    return [f"email:{address}" for address in _recipients(mailto) if _ADDRESS.fullmatch(address)]


def _fill(draft: Draft, line: CrontabLine, variables: dict[str, str], zone: ZoneInfo, system: bool) -> None:
    # No error quotes the line, because it may hold a password.
    if not line.schedule:
        raise BadInput("this is neither a job nor a variable", _SYNTAX_FIX)
    schedule = tidy(line.schedule)
    if line.has_sixth_field:
        raise BadInput("the line has more than five time fields", "Remove the seconds or the year.")
    _check_schedule(schedule, zone)
    user = owner = _owner()
    rest = line.rest
    if system and rest:
        user, rest = _split_user(rest)
    command, stdin = split_input(rest)
    _check_command(command, system)

    shell = variables["SHELL"] or "/bin/sh"
    mail = _mail_targets(variables.get("MAILTO", ""))
    draft.entry = {
        "name": _job_name(command),
        "kind": "shell",
        "schedule": schedule,
        "tz": variables.get("CRON_TZ") or None,
        "command": command,
        "shell": shell,
        "cwd": variables.get("HOME") or "~",
        "env": {name: value for name, value in variables.items() if name not in ("MAILTO", "CRON_TZ")},
        "runtime": "host",
        "keep_children": True,
        "timeout": _TIMEOUT,
        "overlap": "allow",
        "catch_up": "skip",
        "deliver": mail or "local",
        "silent": not mail,
    }
    if "LOGNAME" not in variables:
        draft.entry["env_allowlist"] = ["LOGNAME"]
    if stdin is not None:
        _pipe_input(draft, stdin, shell, command)
    _warn_of_missing_program(draft, command)
    if user != owner:
        _pause_for_other_user(draft, user, owner)


def _split_user(rest: str) -> tuple[str, str]:
    """The user column of a system crontab's line, and the command after it."""
    user, *command = rest.split(None, 1)
    if not is_account_name(user):
        fix = "A system crontab has a user between the times and the command. Fill in any placeholder."
        raise BadInput(f"{quoted(user, 24)} is not a user's name", fix)
    return user, "".join(command)


def _check_command(command: str, system: bool) -> None:
    if not command.strip():
        fix = _SYNTAX_FIX
        if system:
            fix = "Put the user and then a command after the times."
        raise BadInput("there is no command", fix)


def _pipe_input(draft: Draft, stdin: str, shell: str, command: str) -> None:
    piped = f"printf %s {shlex.quote(stdin)} | {shlex.join([shell, '-c', command])}"
    draft.entry |= {"command": piped, "shell": "/bin/sh"}
    # Suppress the hint to set pipefail: we added this pipe, and the option would not reach the inner shell.
    draft.covered.add("pipefail")
    draft.warnings.append(
        "As under cron, the command ends at its first %, and the rest is its standard input. "
        "For a % itself, write \\%."
    )


def _warn_of_missing_program(draft: Draft, command: str) -> None:
    program = re.match(r"/[\w./+-]+(?=\s|$)", command)
    if program and not contained() and not os.path.exists(program[0]):
        draft.warnings.append(
            f"command: {program[0][:200]} is not on this machine. Put it there, or change the job."
        )


def _pause_for_other_user(draft: Draft, user: str, owner: str) -> None:
    reason = f"under cron it ran as {user}, and here it would run as {owner}"
    draft.entry |= {"enabled": False, "paused_reason": reason}
    draft.warnings.append(
        f"It is paused: {reason}. Resume it if that is right, or import it as {user}. "
        f"If {user} is no user but the command's first word, import with --format crontab."
    )


def _check_schedule(schedule: str, zone: ZoneInfo) -> None:
    """Accepts cron's syntax only. Otherwise text such as `30m` would pass as one of Wakeline's schedules."""
    if not schedule.startswith("@") and len(schedule.split()) < 5:
        raise BadInput("the line has fewer than five time fields", _SYNTAX_FIX)
    parse_schedule({"kind": "cron", "expr": schedule}, zone, datetime.now(zone))


def _job_name(command: str) -> str:
    """The script that the command runs, or else its program. Never an argument, which may be a secret."""
    start = command[:1000]
    script = re.search(r"(?<![^\s/])[\w.+-]{1,60}\.(?:py|sh|bash|rb|pl|php|js|ts)(?![^\s;&|])", start)
    if script:
        return script[0]
    before_quotes = re.split(r"""["'`]|\$\(""", start)[0]
    last_command = re.split(r"&&|;", before_quotes)[-1]
    names = [os.path.basename(word) for word in last_command.split() if "=" not in word]
    wrappers = r"nice|ionice|flock|timeout|env|sudo|nohup|exec|-.*|[0-9.]+[smhd]?|.*\.lock.*"
    program = next((name for name in names if not re.fullmatch(wrappers, name)), "")
    if re.fullmatch(r"\w[\w.+-]{0,39}", program, re.ASCII):
        return program
    return "command"
