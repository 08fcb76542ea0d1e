"""Runs one job in a remote agent: retries until it takes the request, charges the use, and reads the reply.

The agent acts on a request, so one that may have reached it is never repeated.
"""

import re
from dataclasses import replace

import httpx2

from wakeline.common.errors import WakelineError
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.models import Endpoint
from wakeline.llm.remote.api import Unreachable, client_settings, unreachable
from wakeline.llm.remote.fit import check_agent_fit
from wakeline.model.markers import is_wake_marker
from wakeline.model.messages import digest
from wakeline.model.runs import Outcome, Response
from worker.agent.agent_input import BYTES_PER_TOKEN, AgentInput
from worker.agent.deadline import Deadline, Interrupted
from worker.agent.endings import MAX_SUMMARY, raise_reported_failure
from worker.agent.remote.exchange import Busy, Question, RemoteAnswer
from worker.agent.remote.hermes import Hermes
from worker.agent.remote.openclaw import OpenClaw
from worker.agent.remote.question import DONE_MARKER, question_for
from worker.agent.reply_text import reply_text

# Hermes's own prompt and tools alone are about 14,000 tokens.
_USUAL_TURN_TOKENS = 20_000
_MAX_PAUSE = 10
# A turn may think for long in silence, so after the connection only the job's timeout counts.
_TIMEOUT = httpx2.Timeout(None, connect=10)
_DONE = re.compile(rf"(^|\s)[*_`]{{0,3}}{re.escape(DONE_MARKER)}[*_`.]{{0,4}}$", re.MULTILINE)


class RemoteAgentRun:
    def __init__(self, agent_input: AgentInput, deadline: Deadline, endpoint: Endpoint) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._endpoint = endpoint
        self._name = AGENTS[endpoint.protocol].name

    def reply(self) -> str:
        """Returns the agent's reply. Raises WakelineError, BudgetSpent or Interrupted.

        The error is `Unreachable` only if the agent has not seen the request.
        """
        agent_input, job = self._agent_input, self._agent_input.run.job
        check_agent_fit(job, agent_input.context.profile, self._endpoint)
        if job.traits.answers_person and agent_input.run.attempt > 1:
            fix = "It may have acted on your message, so it was not asked again."
            raise WakelineError(f"the worker stopped while {self._name} was answering", fix)
        self._first_question = self._deadline.in_thread(
            lambda: agent_input.retry_until_available(lambda: question_for(agent_input))
        )
        return self._reply_to(self._first_question)

    def follow_up(self, text: str) -> str:
        """A new turn in the same session. The first has ended, so the agent is asked nothing twice."""
        return self._reply_to(replace(self._first_question, task=text, follows_up=True))

    def _reply_to(self, question: Question) -> str:
        agent_input, job = self._agent_input, self._agent_input.run.job
        agent_input.reserve(len(question.task) // BYTES_PER_TOKEN + _USUAL_TURN_TOKENS, self._deadline)
        agent_input.journal.begin()  # its steps are not known, so the run cannot be resumed from here
        try:
            answer = self._ask_with_retries(question)
            self._charge(question, answer)
            if answer.failure:
                raise WakelineError(
                    f"{self._name} could not finish: {answer.failure}", "Its log may say more."
                )
        except WakelineError as error:
            agent_input.raise_model_error(str(error))
            raise
        text = reply_text(answer.text, job.ack_max_chars)
        raise_reported_failure(text)
        if not text and (not job.traits.is_wake or answer.cut_off or answer.text.strip()):
            raise WakelineError(f"the reply of {self._name} was empty", "Its log may say why.")
        if answer.cut_off:
            text = agent_input.cut_off(text)
        if job.traits.is_wake:
            return self._wake_report(text)
        return text

    def _ask_with_retries(self, question: Question) -> RemoteAnswer:
        """Asks again while the agent is busy or unreachable. In both cases it has not started on the request."""
        settings = self._agent_input.context.profile.settings.model
        tries = 0
        waits = 0
        while True:
            self._agent_input.model_is_down = None
            try:
                return self._deadline.on_loop(self._ask(question))
            except Interrupted:
                self._agent_input.note(
                    f"Wakeline hung up on {self._name}. What it did and used until then is not known."
                )
                raise
            except Busy:
                self._agent_input.note(f"{self._name} was busy, so the run had to wait.")
                self._deadline.sleep(min(max(settings.retry_delay, 0.1) * 2**waits, _MAX_PAUSE))
                waits = min(waits + 1, 10)
            except Unreachable as error:
                pause = settings.retry_delay * 2**tries
                tries += 1
                self._agent_input.model_is_down = str(error)
                if tries > settings.retries or pause >= self._deadline.left():
                    raise
                if self._agent_input.waits_for_known_outage():
                    raise
                self._agent_input.trace(f"{error.cause}. Trying again.")
                self._deadline.sleep(pause)

    async def _ask(self, question: Question) -> RemoteAnswer:
        endpoint = self._endpoint
        agent = Hermes if endpoint.protocol == "hermes" else OpenClaw
        try:
            async with httpx2.AsyncClient(**client_settings(endpoint), timeout=_TIMEOUT) as client:
                return await agent(client, endpoint, self._agent_input).ask(question)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise unreachable(endpoint, error) from None
        except httpx2.HTTPError as error:
            raise WakelineError(
                f"the connection to {self._name} broke during the turn ({type(error).__name__})",
                "It may have done part of the work, so it was not asked again.",
            ) from None

    def _charge(self, question: Question, answer: RemoteAnswer) -> None:
        agent_input, price = self._agent_input, self._endpoint.price
        tokens_in, tokens_out = answer.tokens_in, answer.tokens_out
        if not tokens_in + tokens_out:
            if answer.failure:
                return
            agent_input.note(f"{self._name} reports no tokens, so only the prompt and the reply are counted.")
            tokens_in = len(question.rules + question.task) // BYTES_PER_TOKEN
            tokens_out = len(answer.text) // BYTES_PER_TOKEN
        if price is None and agent_input.meter.limits_cost:
            agent_input.note(f"{self._name} reports no cost, so no cost budget holds it. Set `model.price`.")
        cost = price.of(tokens_in, tokens_out) if price else None
        agent_input.meter.charge(self._endpoint.model, tokens_in, tokens_out, cost)
        if (agent_input.meter.tokens_left or 0) < 0:
            agent_input.note(
                f"The run passed its budget of tokens: {self._name} tells its use only at the end."
            )

    def _wake_report(self, text: str) -> str:
        """Returns a wake's report and sets its response, both from the reply: a remote agent has no `respond`."""
        done = self._agent_input.run.job.until.done and bool(_DONE.search(text))
        if done:
            text = reply_text(_DONE.sub("", text))
        if not text or is_wake_marker(text):
            if done:
                self._agent_input.response = Response(outcome="done", notify=False, summary="")
            return text
        summary = " ".join(self._agent_input.environment.mask.text(text).split())
        if len(summary) > MAX_SUMMARY:
            # The digest keeps apart two long reports that differ only at their ends.
            summary = f"{summary[: MAX_SUMMARY - 20]}… ({digest(summary)[:12]})"
        outcome: Outcome = "done" if done else "progress"
        self._agent_input.response = Response(outcome=outcome, notify=True, summary=summary)
        return text
