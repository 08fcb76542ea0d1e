"""A crontab's lines as jobs that run as they did under cron."""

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
# Cron has no timeout, and this is our longest.
_TIMEOUT = "30d"
# Cron reads these itself, to shape its mail or to delay its jobs.
_NOT_HONOURED = ("MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING", "RANDOM_DELAY", "START_HOURS_RANGE")
_ADDRESS = re.compile(r"[^\s@,:]+@[^\s@,:]+")
_FORM = "Write five time fields and a command, or NAME=value, or start the line with #."


def read_crontab(text: str, where: str, zone: ZoneInfo, *, system: bool) -> Drafts:
    drafts, seen = Drafts(), Counter[str]()
    variables = {"SHELL": "/bin/sh", "PATH": _usual_path()}
    if not contained():
        variables["LOGNAME"] = user_name()
    lines = list(islice(read_lines(text), MAX_ENTRIES + 1))
    if len(lines) > MAX_ENTRIES:
        raise BadInput(f"{where} has over {MAX_ENTRIES:,} entries", "Split it.")
    for line in lines:
        place = f"{where}, line {line.number}"
        if isinstance(line, Variable):
            if warning := _take(line, variables, zone):
                drafts.problems.append(ImportProblem(place, warning, "warning"))
            continue
        draft = Draft(place)
        drafts.jobs.append(draft)
        try:
            _fill(draft, line, variables, zone, system)
        except BadInput as error:
            draft.error = str(error)
            continue
        # Cron runs a line that is there twice two times.
        identity = digest(f"{draft.entry['schedule']}\n{line.rest}")[:10]
        seen[identity] += 1
        draft.entry["id"] = ID_PREFIX + identity + (f"-{seen[identity]}" if seen[identity] > 1 else "")
    return drafts


def _usual_path() -> str:
    """Cron's own, unless PAM gives it the one in /etc/environment, as on Ubuntu."""
    with suppress(BadInput):
        if not contained() and (path := read_env(Path("/etc/environment")).get("PATH")):
            return path
    return "/usr/bin:/bin"


def _owner() -> str:
    """A container has the user's number and home folder, but not the name."""
    return Path.home().name if contained() else user_name()


def _take(line: Variable, variables: dict[str, str], zone: ZoneInfo) -> str | None:
    """Set the variable for the lines below it, and say what is odd about it."""
    name, value = line.name, line.value
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,255}", name) or name.startswith("WAKELINE_"):
        return f"{quoted(name)} cannot be a job's variable, so it is left out."
    if name in _NOT_HONOURED:
        return f"{name}: not honoured, as Wakeline has no such setting."
    if len(variables) >= 256 and name not in variables:
        return f"{name} is left out, as a job takes 256 variables."
    variables[name] = value
    if name == "MAILTO" and not all(_ADDRESS.fullmatch(part) for part in _recipients(value)):
        return (
            f"MAILTO: {quoted(value)} is not an e-mail address, so no output is sent there. "
            "Failures go to the home channel; `cron update --deliver` names a target."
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


def _fill(draft: Draft, line: CrontabLine, variables: dict[str, str], zone: ZoneInfo, system: bool) -> None:
    # The line stays out of these errors, as it may hold a password.
    if not line.schedule:
        raise BadInput("this is neither a job nor a variable", _FORM)
    schedule, rest = tidy(line.schedule), line.rest
    _check_schedule(schedule, zone)
    user = owner = _owner()
    if system and rest:
        user, rest = [*rest.split(None, 1), ""][:2]
        if not is_account_name(user):
            fix = "A system crontab has a user between the times and the command. Fill in any placeholder."
            raise BadInput(f"{quoted(user, 24)} is not a user's name", fix)
    command, given = split_input(rest)
    if not command.strip():
        raise BadInput(
            "there is no command", "Put the user and then a command after the times." if system else _FORM
        )
    if re.match(r"[*?][\s/]", command):
        raise BadInput("the line has more than five time fields", "Remove the seconds or the year.")

    shell = variables["SHELL"] or "/bin/sh"
    mail = [f"email:{to}" for to in _recipients(variables.get("MAILTO", "")) if _ADDRESS.fullmatch(to)]
    draft.entry = {
        "name": _name(command),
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
    if given is not None:
        piped = f"printf %s {shlex.quote(given)} | {shlex.join([shell, '-c', command])}"
        draft.entry |= {"command": piped, "shell": "/bin/sh"}
        draft.covered.add("pipefail")  # this pipe is ours, and the option would not reach the inner shell
        draft.warnings.append(
            "As under cron, the command ends at its first %, and the rest is its standard input. "
            "For a % itself, write \\%."
        )
    program = re.match(r"/[\w./+-]+(?=\s|$)", command)
    if program and not contained() and not os.path.exists(program[0]):
        draft.warnings.append(
            f"command: {program[0][:200]} is not on this machine. Put it there, or change the job."
        )
    if user != owner:
        reason = f"under cron it ran as {user}, and here it would run as {owner}"
        draft.entry |= {"enabled": False, "paused_reason": reason}
        draft.warnings.append(
            f"It is paused: {reason}. Resume it if that is right, or import it as {user}. "
            f"If {user} is no user but the command's first word, import with --format crontab."
        )


def _check_schedule(schedule: str, zone: ZoneInfo) -> None:
    """As cron fields alone: other text, such as `30m`, would be read as one of our own schedules."""
    if not schedule.startswith("@") and len(schedule.split()) < 5:
        raise BadInput("the line has fewer than five time fields", _FORM)
    parse_schedule({"kind": "cron", "expr": schedule}, zone, datetime.now(zone))


def _name(command: str) -> str:
    """The file that it runs, else its first words. Never an argument, which may be a key."""
    start = command[:1000]
    if script := re.search(r"(?<![^\s/])[\w.+-]{1,60}\.(?:py|sh|bash|rb|pl|php|js|ts)(?![^\s;&|])", start):
        return script[0]
    plain = re.split(r"""["'`]|\$\(""", start)[0]
    found = [word.rpartition("/")[2] for word in re.split(r"&&|;", plain)[-1].split() if "=" not in word]
    wrappers = r"nice|ionice|flock|timeout|env|sudo|nohup|exec|-.*|[0-9.]+[smhd]?|.*\.lock.*"
    program = next((word for word in found if not re.fullmatch(wrappers, word)), "")
    return program if re.fullmatch(r"\w[\w.+-]{0,39}", program, re.ASCII) else "command"
