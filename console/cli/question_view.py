"""Prints the question that a run waits on, and puts it to the person who is waiting for that run."""

import sys

from console.cli.printing import printable, warn
from wakeline.common.errors import WakelineError
from wakeline.config.home import command_for
from wakeline.model import question_words
from wakeline.model.runs import Question, Run
from wakeline.operations import questions, runs
from wakeline.operations.context import Context


def question_with_commands(run: Run) -> str:
    """The run's open question, and the commands that answer it."""
    question, command = run.questions[-1], f"{command_for(run.profile)} runs"
    first = (
        f"{command} answer {question.id} TEXT"
        if question.kind == "ask"
        else f"{command} approve {question.id}"
    )
    return f"{question_words.in_full(run, question)}\n\nAnswer with `{first}`, or `{command} deny {question.id}`."


def wait_showing_questions(context: Context, run_id: str, *, asks: bool, for_deliveries: bool = True) -> Run:
    """Waits for a run's end. Each question is printed, and with `asks` its answer is read from a terminal."""
    shown: set[str] = set()

    def show_new_question(run: Run) -> None:
        question = run.open_question
        if question is None or question.id in shown:
            return
        shown.add(question.id)
        if asks and sys.stdin.isatty():
            _ask(context, run, question)
        else:
            print(printable(question_with_commands(run)), file=sys.stderr, flush=True)

    return runs.wait_for_run(context, run_id, for_deliveries=for_deliveries, meanwhile=show_new_question)


def _ask(context: Context, run: Run, question: Question) -> None:
    print(printable(question_words.in_full(run, question)), file=sys.stderr)
    while True:
        print(
            "Your answer:" if question.kind == "ask" else "Yes, no or always?",
            end=" ",
            file=sys.stderr,
            flush=True,
        )
        line = sys.stdin.readline()
        try:
            questions.reply(context, question.id, line or "no")  # the end of the input is a no
            return
        except WakelineError as error:
            warn(str(error))
            if runs.get_run(context, run.id).open_question is None:
                return
