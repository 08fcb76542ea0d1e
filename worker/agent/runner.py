"""Runs the agent for one run, Wakeline's own or a remote one, and turns its reply or its error into the result."""

import asyncio
import logging
from contextlib import suppress
from threading import Event, Lock, Thread

from wakeline.common.durations import format_duration
from wakeline.common.errors import WakelineError
from wakeline.llm.models import endpoints
from wakeline.llm.remote.api import Unreachable
from wakeline.model.runs import Result
from wakeline.model.tools import shortened
from wakeline.runtime.service import Stopped
from wakeline.store.outage_names import model_outage
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline, Interrupted
from worker.agent.mcp.servers import McpServers
from worker.agent.meter import BudgetSpent
from worker.agent.received.message import ReceivedMessage
from worker.agent.remote.remote_run import RemoteAgentRun
from worker.agent.verifying import Agent, verified
from worker.celery.cpu_policy import use_normal_policy

log = logging.getLogger(__name__)
_MAX_REPLY = 100_000
_TIDY_SECONDS = 60
_CLOSE_SECONDS = 5


def _blamed_on_outage(result: Result, agent_input: AgentInput) -> Result:
    """Names the model's outage in the result. The run can then wait for it to end, unless that would repeat work."""
    journal = agent_input.journal
    # A remote agent's work is in no journal.
    repeats_nothing = not journal.is_full and (journal.has_replies or not agent_input.has_started)
    reason = result.reason or ""
    if result.status == "timed_out":
        reason = f"{result.reason}: {agent_input.model_is_down}"
    return result.model_copy(
        update={
            "outage": model_outage(agent_input.run),
            "unstarted": repeats_nothing,
            "reason": agent_input.environment.mask.text(reason),
        }
    )


class AgentRunner:
    """Runs a worker's agent jobs. They all share one event loop, because an async client belongs to one loop."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._lock = Lock()
        self._servers: McpServers | None = None
        self._loop.call_soon(use_normal_policy, 0)  # MCP servers are started from the loop's thread
        Thread(target=self._loop.run_forever, name="Agent loop", daemon=True).start()

    def run(self, agent_input: AgentInput, seconds: float, cancel: Event) -> Result:
        mask = agent_input.environment.mask
        deadline = Deadline(seconds, cancel, self._loop)
        received = ReceivedMessage(agent_input, deadline)
        try:
            reply, failure = "", None
            if received.read():
                agent, reply = self._first_reply(agent_input, deadline)
                reply, failure = verified(agent_input, deadline, agent, reply)
            result = failure or Result(status="succeeded", response=agent_input.response)
            result = result.model_copy(
                update={"output": shortened(mask.text(received.reply(reply)), _MAX_REPLY)}
            )
        except Interrupted as stop:
            result = Result(
                status=stop.status, reason=f"timed out after {format_duration(agent_input.run.job.timeout)}"
            )
        except Stopped:
            result = Result(status="cancelled")
        except BudgetSpent as spent:
            result = spent.result()
        except WakelineError as error:
            result = Result(status="failed", reason=mask.text(str(error)))
        if agent_input.model_is_down and result.status in ("failed", "timed_out"):
            result = _blamed_on_outage(result, agent_input)
        facts: dict[str, object] = {
            "notes": (*agent_input.notes, *result.notes),
            "tool_calls": tuple(agent_input.tool_calls),
            "as_read": received.as_read,
        }
        if agent_input.run.is_try:
            prompt = [each.model_copy(update={"text": mask.text(each.text)}) for each in agent_input.prompt]
            facts |= {"prompt": tuple(prompt), "tools_offered": tuple(agent_input.tools_offered)}
        return result.model_copy(update={"output": result.output or "", **facts})

    def _first_reply(self, agent_input: AgentInput, deadline: Deadline) -> tuple[Agent, str]:
        job = agent_input.run.job
        first, *fallbacks = endpoints(agent_input.context.profile, job.model, agent_input.note)
        models = [first, *fallbacks]
        if first.is_agent and agent_input.journal.has_replies:
            # The run began in Wakeline's own agent, and only that one can go on from its journal.
            if not fallbacks:
                raise WakelineError("its model was changed, so the run cannot go on", "Run the job again.")
            models = fallbacks
        elif first.is_agent:
            models = fallbacks
            try:
                remote_run = RemoteAgentRun(agent_input, deadline, first)
                return remote_run, remote_run.reply()
            except Unreachable as error:
                # A wake with a `session` cannot fall back, because only the remote agent has that conversation.
                if not fallbacks or job.session:
                    raise
                agent_input.note(f"{error} Went on with {fallbacks[0].model}, in Wakeline's own agent.")
        with deadline.paused(), self._lock:
            # Imported late, because it takes 80 MB that a remote agent does not need.
            from worker.agent.conversation import Conversation

        conversation = Conversation(agent_input, deadline, models, self._mcp)
        return conversation, conversation.reply()

    def _mcp(self) -> McpServers:
        with self._lock:
            if self._servers is None:
                self._servers = McpServers()
                self._tidying = asyncio.run_coroutine_threadsafe(self._tidy(self._servers), self._loop)
            return self._servers

    async def _tidy(self, servers: McpServers) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            try:
                await servers.tidy()
            except Exception:
                log.exception("Idle MCP servers were not closed.")

    def close(self) -> None:
        if self._servers is not None:
            self._tidying.cancel()
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(self._servers.close(), self._loop).result(_CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
