"""`wakeline runs questions`, `approve`, `deny`, `answer` and `journal`."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, say, shown_time
from console.cli.question_view import question_with_commands
from console.cli.runs import RunArgument
from console.cli.scope import current_context
from wakeline.model import question_words
from wakeline.model.runs import Run
from wakeline.operations import questions, runs
from wakeline.operations.timeline import timeline_of

commands = typer.Typer()
QuestionArgument = Annotated[
    str,
    typer.Argument(metavar="ID", help="A question's id, or a run's id for the question that it has open."),
]


@commands.command("questions")
def list_questions(as_json: JsonFlag = False) -> None:
    """List the questions that runs wait on."""
    waiting = questions.waiting_runs(current_context())
    if as_json:
        print_json([run.public() for run in waiting])
    else:
        say("\n\n\n".join(map(question_with_commands, waiting)) or "No run waits for an answer.")


@commands.command(epilog=examples("wakeline runs approve ID", "wakeline runs approve ID --always"))
def approve(
    reference: QuestionArgument,
    always: Annotated[
        bool, typer.Option("--always", help="Also approve exactly this in later runs, until the job changes.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Answer a run's question with yes."""
    _report(questions.approve(current_context(), reference, always=always), as_json)


@commands.command()
def deny(reference: QuestionArgument, as_json: JsonFlag = False) -> None:
    """Answer a run's question with no. A job that has not started is cancelled, and an agent goes on without."""
    _report(questions.deny(current_context(), reference), as_json)


@commands.command(epilog=examples("wakeline runs answer ID 'Keep the newest three'"))
def answer(
    reference: QuestionArgument,
    text: Annotated[str, typer.Argument(help="Your words, or the number of a choice.")],
    as_json: JsonFlag = False,
) -> None:
    """Answer a question that an agent has asked with its `ask` tool."""
    _report(questions.answer(current_context(), reference, text), as_json)


def _report(run: Run, as_json: bool) -> None:
    if as_json:
        print_json(run.public())
        return
    question = question_words.last_answered(run)
    say(f"{question_words.in_full(run, question)}\n\n{question_words.confirmation(run)}")


@commands.command()
def journal(run_id: RunArgument, as_json: JsonFlag = False) -> None:
    """Show a run's steps in their order: the model's replies, tool calls, questions and answers."""
    context = current_context()
    entries = timeline_of(context, runs.get_run(context, run_id))
    if as_json:
        print_json([entry.model_dump(mode="json") for entry in entries])
        return
    if not entries:
        say("This run has no journal. Only Wakeline's own agent keeps one.")
    for entry in entries:
        heading = f"{shown_time(entry.at)} {entry.title}"
        if entry.ok is False:
            heading += " (failed)"
        if (entry.attempt or 0) > 1:
            heading += f", in attempt {entry.attempt}"
        body = f"{entry.arguments}\n-> {entry.text}" if entry.kind == "tool" else entry.text
        say(f"--- {heading} ---\n{body.rstrip()}\n")
