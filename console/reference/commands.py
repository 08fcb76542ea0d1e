"""Makes docs/reference/commands.md from the help of the commands."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

from console.cli.app import build_app
from console.cli.help_text import COMMAND_SECTIONS, examples_in
from console.cli.job_flags import JobFlagsCommand, fields_with_flags

_INTRODUCTION = """\
# Command reference

<!-- Made from the help texts in console/cli/ by `python -m console.reference`. Edit them there. -->

This page lists every command with its arguments and flags, as `--help` does. [Commands and settings](../commands.md)
explains the exit codes, the home and what stays stable.

| Flag | Meaning |
| --- | --- |
| `-p`, `--profile NAME` | The [profile](../profiles.md) to use. It may stand anywhere in the command. |
| `-h`, `--help` | Print the command's help. |
| `--json` | Print JSON. A command takes it if its usage line below shows it. |
| `--version` | Print the version. |
| `--install-completion`, `--show-completion` | Set up shell completion, or print its script. |"""
_JOB_FLAGS_NOTE = (
    "It also takes a flag for each of a [job's fields](fields.md), such as `--command` and `--deliver`."
)


def page() -> str:
    root: Any = typer.main.get_command(build_app())
    paragraphs = [_INTRODUCTION]
    for heading, names in COMMAND_SECTIONS.items():
        paragraphs.append(f"## {heading}")
        for name in names:
            for path, command in commands_under(f"wakeline {name}", root.commands[name]):
                paragraphs += _describe(path, command)
    return "\n\n".join(paragraphs) + "\n"


def commands_under(path: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Each command that can be run, with the words that call it. `worker` is both a command and a group."""
    subcommands = getattr(command, "commands", {})
    if not subcommands or command.invoke_without_command:
        yield path, command
    for name, subcommand in subcommands.items():
        yield from commands_under(f"{path} {name}", subcommand)


def _describe(path: str, command: Any) -> Iterator[str]:
    parameters = _own_parameters(command)
    yield f"### `{path}`"
    yield f"Usage: `{' '.join([path, *map(_in_usage, parameters)])}`"
    yield inspect.cleandoc(command.help)
    rows = [_row(parameter) for parameter in parameters if parameter.help != "Print JSON."]
    if rows:
        yield "\n".join(["| Argument or flag | Meaning |", "| --- | --- |", *rows])
    if isinstance(command, JobFlagsCommand):
        yield _JOB_FLAGS_NOTE
    if examples := examples_in(command.epilog):
        yield "\n".join(["```sh", *examples, "```"])


def _own_parameters(command: Any) -> list[Any]:
    """All but the job flags, which have a page of their own."""
    if not isinstance(command, JobFlagsCommand):
        return list(command.params)
    job_flags = {field.name for field in fields_with_flags()}
    return [parameter for parameter in command.params if parameter.name not in job_flags]


def _spellings(parameter: Any) -> list[str]:
    """How a user writes it, such as `JOB`, `--limit N`, or `--yes` and `-y`."""
    if parameter.param_type_name == "argument":
        return [(parameter.metavar or parameter.name.upper()).strip("[]")]
    flags = [*parameter.opts, *parameter.secondary_opts]
    if parameter.is_flag:
        return flags
    return [f"{flag} {parameter.metavar}" for flag in flags]


def _in_usage(parameter: Any) -> str:
    text = " | ".join(_spellings(parameter))
    if parameter.required:
        return text
    return f"[{text}]"


def _row(parameter: Any) -> str:
    names = ", ".join(f"`{spelling}`" for spelling in _spellings(parameter))
    meaning = parameter.help
    if parameter.default and not getattr(parameter, "is_flag", False) and "Default" not in meaning:
        meaning += f" Default: `{parameter.default}`."
    return f"| {names} | {meaning} |"
