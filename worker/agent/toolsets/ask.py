"""The `ask` tool, with which the agent of a job that has `may_ask` waits for its owner's decision."""

from typing import Annotated

from pydantic import Field, StringConstraints

from wakeline.common.fields import Fields
from wakeline.model.approvals import visible
from wakeline.model.tools import Tool, ToolFailed, typed_tool
from worker.agent.agent_input import AgentInput
from worker.asking import MustAsk, answered_at, new_question

_MAX_QUESTIONS = 20
_Choice = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Ask(Fields):
    """Ask the job's owner for a decision that you cannot make yourself, and wait for the answer."""

    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=3000)]
    choices: list[_Choice] = Field([], max_length=8, description="The owner may also answer in other words.")


def check_room_for_question(agent_input: AgentInput) -> None:
    """Raises, with what the model is to be told, if the run cannot wait for another answer."""
    if agent_input.journal.is_full:
        raise ToolFailed(
            "Not done: it needs the owner's answer, and this run has grown too long to wait for one."
        )
    if len(agent_input.run.questions) >= _MAX_QUESTIONS:
        agent_input.note(f"A run may ask {_MAX_QUESTIONS} questions, so a further call was refused.")
        raise ToolFailed("Not done: it needs the owner's answer, and this run may ask no more questions.")


def ask_tool(agent_input: AgentInput) -> Tool:
    def shown(text: str) -> str:
        return visible(agent_input.environment.mask.text(text))

    def ask(given: Ask) -> str:
        run, place = agent_input.run, agent_input.journal.place
        asked = answered_at(run, place)
        if asked is None:
            check_room_for_question(agent_input)
            choices = tuple(dict.fromkeys(shown(" ".join(choice.split())) for choice in given.choices))
            raise MustAsk(
                new_question(
                    run, kind="ask", text=shown(given.question), choices=choices, subject=place, place=place
                )
            )
        match asked.answer:
            case "answered":
                return f"The owner answers: {asked.reply}"
            case "approved":
                return "The owner answers: yes"
            case "denied":
                return "The owner answers: no"
        return "No answer came in time. Take that as a no, and go on."

    return typed_tool("ask", "ask", Ask, ask, bounded=True)
