"""The flags that are made from the descriptions of a job's fields."""

from typing import Any

import typer
from typer.testing import CliRunner

from console.cli.job_flags import JobFlagsCommand, entry_from, with_job_flags
from wakeline.model.jobs import Job


def invoke(*words):
    """Returns what a command with the job flags prints, and the flags that it was given."""
    app, given = typer.Typer(rich_markup_mode=None, add_completion=False), {}

    @app.command(cls=JobFlagsCommand)
    @with_job_flags
    def create(**flags: Any) -> None:
        given.update(flags)

    result = CliRunner().invoke(app, list(words))
    assert result.exit_code == 0, result.output
    return result.output, given


def test_each_field_that_an_owner_sets_has_a_flag():
    _, given = invoke()
    declared_by_commands = {"id", "schedule", "prompt"}
    without_flag = {"origin", "chat", "made_by", "made_env", "came_from"}
    assert Job.model_fields.keys() - given.keys() == declared_by_commands | without_flag


def test_help_lists_the_everyday_flags_first():
    output, _ = invoke("--help")
    in_order = ["Everyday options:", "--command CMD", "Success and alerts:", "--verify CMD", "The agent:"]
    positions = [output.index(text) for text in in_order]
    assert positions == sorted(positions)


def test_only_lists_of_names_are_split_at_commas():
    _, given = invoke("--skill", "a, b", "--skills", "c", "--arg", "x,y", "--mount", "/p,q")
    assert entry_from(given) == {"skills": ["a", "b", "c"], "args": ["x,y"], "mounts": ["/p,q"]}
