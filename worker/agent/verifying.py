"""Runs a job's `verify` after the agent's reply. The agent is shown a failure once, and may put it right."""

from typing import Protocol

from wakeline.common.errors import WakelineError
from wakeline.model.journal import Step
from wakeline.model.runs import Result
from worker.agent import briefing
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline
from worker.agent.meter import BudgetSpent
from worker.verifier import Verifier


class Agent(Protocol):
    def follow_up(self, text: str) -> str:
        """Sends one more message in the same conversation. Returns a reply that replaces the first one."""


def verified(
    agent_input: AgentInput, deadline: Deadline, agent: Agent, reply: str
) -> tuple[str, Result | None]:
    """Returns the agent's final reply, and the run's failure if `verify` does not pass."""
    failure = _verify(agent_input, deadline)
    if failure is None or not _is_verdict(failure):
        return reply, failure

    agent_input.note(f"The agent was asked to put this right: {failure.reason}.")
    agent_input.response = None
    mask = agent_input.environment.mask
    try:
        reply = agent.follow_up(mask.text(briefing.failed_verify(agent_input.run.job, failure)))
    except (WakelineError, BudgetSpent) as error:
        # The agent has already done work that failed `verify`. So the run fails, and is not skipped or requeued.
        reason = mask.text(f"{failure.reason}, and then {error}")
        return reply, failure.model_copy(update={"reason": reason})
    return reply, _verify(agent_input, deadline)


def _is_verdict(failure: Result) -> bool:
    """A command without an exit code never started or never ended, which is not the agent's to mend."""
    return failure.status == "failed" and failure.exit_code is not None


def _verify(agent_input: AgentInput, deadline: Deadline) -> Result | None:
    """Runs `verify` as a step of the journal. Returns its failure, if it has one."""
    journal = agent_input.journal
    stored = journal.take("verify")
    if stored:
        return stored.failure
    if not agent_input.run.job.verify:
        return None
    seconds = deadline.left()
    journal.begin()
    failure = Verifier(agent_input.environment, agent_input.output).failure(seconds)
    # What a remote agent has done is in no journal, so its run must not look as if it could be resumed.
    if journal.has_replies and (failure is None or _is_verdict(failure)):
        journal.add(Step(kind="verify", failure=failure))
    return failure
