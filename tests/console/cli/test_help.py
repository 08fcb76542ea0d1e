"""The headings and the examples of `--help`."""

import re
import shlex

import pytest
import typer

from console.cli.app import build_app
from console.cli.arguments import hoist_profile
from console.cli.help_text import COMMAND_SECTIONS, examples_in
from console.command_names import ADDED_AFTER_FIRST_RELEASE
from console.reference.commands import commands_under
from tests.support.deployment import Deployment
from tests.support.first_release import first_release

ROOT_COMMAND = typer.main.get_command(build_app())
COMMANDS = {"wakeline": ROOT_COMMAND, **dict(commands_under("wakeline", ROOT_COMMAND))}
EXAMPLES = [line for command in COMMANDS.values() for line in examples_in(command.epilog)]


def test_each_command_is_under_one_heading():
    listed = [name for names in COMMAND_SECTIONS.values() for name in names]
    assert sorted(listed) == sorted(ROOT_COMMAND.commands)


def test_help_has_the_everyday_commands_first_and_examples_last(wakeline):
    text = wakeline("--help").stdout
    in_order = ["Everyday:", "  cron ", "Setting up:", "  up ", "  redis ", "Examples:\n", "  wakeline up\n"]
    positions = [text.index(part) for part in in_order]
    assert positions == sorted(positions)
    assert "...\n" not in text.partition("Everyday:")[2], "Shorten the first sentence of that command's help."


def test_the_flags_of_a_job_are_under_headings(wakeline):
    for command in ("create", "update"):
        assert "Everyday options:" in wakeline("cron", command, "--help").stdout


def test_help_writes_arguments_as_the_manual_does(wakeline):
    assert "cron create [OPTIONS] SCHEDULE [PROMPT]\n" in wakeline("cron", "create", "--help").stdout
    for path, command in COMMANDS.items():
        text = command.get_help(command.context_class(command, info_name=path))
        assert re.findall(r"{\w+}|<(?:str|int|float|path)\b", text) == [], path


def test_each_argument_and_flag_has_help():
    for path, command in COMMANDS.items():
        assert [parameter.name for parameter in command.params if not parameter.help] == [], path


def test_the_commands_that_the_first_release_lacked_are_known(tmp_path):
    with Deployment(tmp_path, first_release(tmp_path / "release")) as old:
        rows = old("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert ROOT_COMMAND.commands.keys() - {row.split()[0] for row in rows} == ADDED_AFTER_FIRST_RELEASE


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_parses(example):
    program, *words = shlex.split(example)
    assert program == "wakeline"
    words = hoist_profile([word for word in words if word != "--help"])
    if words[0] == "-p":
        words = words[2:]
    command = ROOT_COMMAND
    while words and words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]
    assert command is not ROOT_COMMAND
    if "--help" not in example:
        assert command.make_context(example, words).args == []


def test_the_examples_that_need_no_outside_service_run(wakeline, webhook):
    model = f"model: {{provider: custom, base_url: '{webhook.base}', default: unused}}"
    wakeline.configure(f"sandbox: {{runtime: host}}\n{model}")
    (wakeline.user_home / "jobs.yaml").write_text("- {id: one, schedule: every 1d, command: 'true'}")
    wakeline.up()
    commands = ["cron create", "cron update", "cron run", "cron next", "cron import", "runs list", "docs"]
    commands += ["dashboard", "send", "pulse add", "event", "backup", "profile create"]
    for name in commands:
        for example in examples_in(COMMANDS[f"wakeline {name}"].epilog):
            if "--file " in example:  # that needs a chat, since a webhook takes no file from `send`
                continue
            wakeline(*shlex.split(example.replace("telegram", webhook.target))[1:])


@pytest.mark.parametrize("name", ROOT_COMMAND.commands)
def test_each_command_is_built_without_the_commands_of_other_modules(name):
    built = typer.main.get_command(build_app(name)).commands
    assert name in built
    assert not {"cron", "up"} <= set(built)
