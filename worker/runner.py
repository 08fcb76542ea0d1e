"""Handles one Celery message: claims its run, does the job's action, and stores the result."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import count
from threading import Event
from typing import assert_never

from wakeline import slash
from wakeline.access.programs import mask_for
from wakeline.access.routes import Platforms
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, current_profile
from wakeline.model.params import checked_values
from wakeline.model.runs import Result, Run
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime, Stopped
from wakeline.schedules import Hook
from wakeline.store.attempts import Lease, WakeLimits
from wakeline.store.outage_names import may_wait
from wakeline.store.queues import Ticket
from worker.agent.prompts import PromptRunner
from worker.always_send import require_report
from worker.asking import MustAsk, require_approval, standing_note, start_question
from worker.attachments.finishing import with_files
from worker.commands import run_command
from worker.hook_message import hook_message
from worker.inputs import place_inputs
from worker.leases import Leases, RunningAttempt
from worker.log_writer import LogWriter
from worker.machine.profile_sync import ProfileSync
from worker.output import Output
from worker.payload import Payload, open_payload
from worker.run_environment import RunEnvironment
from worker.sandbox.runtimes import Sandbox
from worker.verifier import Verifier

log = logging.getLogger(__name__)


def _text_result(text: str, context: Context) -> Result:
    return Result(
        status="succeeded", output=mask_for(context.profile, context.store.connection.url).text(text)
    )


def _message_result(run: Run, context: Context, payload: Payload | None) -> Result:
    if payload and isinstance(run.job.schedule, Hook):
        return _text_result(hook_message(run, payload), context)
    return _text_result(f"{run.job.text}\n{run.change or ''}".rstrip(), context)


class Runner:
    def __init__(
        self,
        home: Home,
        platforms: Platforms,
        service_runtime: ServiceRuntime,
        leases: Leases,
        sandbox: Sandbox,
        give_up: Event,
        profile_sync: ProfileSync | None = None,
    ) -> None:
        self._home = home
        self._platforms = platforms
        self._service_runtime = service_runtime
        self._leases = leases
        self._sandbox = sandbox
        self._give_up = give_up
        self._profile_sync = profile_sync
        self._tokens = count(secrets.randbits(63))
        self._clock = partial(datetime.now, UTC)
        self.prompts = PromptRunner(service_runtime)

    def handle(self, ticket: Ticket, crowded: bool = False) -> Result | None:
        """Returns the run's result, or None if the claim was refused or the run went back to the queue.

        `crowded` comes from `ReservedSlots`, and tells the claim that this job may not take another slot here.
        """
        service_runtime = self._service_runtime
        attempts = service_runtime.store.attempts
        token = f"{next(self._tokens):x}"  # lets the store recognise this claim if we have to repeat it
        try:
            run = service_runtime.retry_until_available(lambda: self._claim(ticket, token, crowded))
            if run is None:
                return None
            with self._leases.holding(Lease.of(run), token) as attempt:
                result = self._result_or_question(run, attempt)
                if result is None or self._waits_for_outage(run, token, result):
                    return None
                chunks = self._leases.last_chunks(attempt)
                accepted = service_runtime.retry_until_available(
                    lambda: attempts.finish(attempt.lease, result, chunks), self._give_up
                )
        except Stopped:
            log.warning(
                "This worker had to stop while Redis was away, so the beat will rescue run %s.", ticket.run_id
            )
            return None
        if not accepted:
            log.warning("The result of run %s came too late: attempt %d was replaced.", run.id, run.attempt)
        elif result.status != "succeeded":
            log.info("Run %s of job %s: %s (%s)", run.id, run.job_id, result.status, result.reason)
        return result

    def _result_or_question(self, run: Run, attempt: RunningAttempt) -> Result | None:
        """Runs the job. Returns None if the run has gone back to the queue, to wait for its owner's answer."""
        try:
            return self._result(run, attempt)
        except MustAsk as stop:
            question = stop.question
        reason = f"it asks: {' '.join(question.text.split())[:200]}"
        outcome = self._service_runtime.retry_until_available(
            lambda: self._service_runtime.store.questions.ask(run, attempt.token, question, reason),
            self._give_up,
        )
        if outcome == "cancelled":
            return Result(status="cancelled", reason="cancelled by hand")
        if outcome == "refused":
            return Result(
                status="failed", reason="its worker was taken for lost before it could ask its question"
            )
        return None

    def _waits_for_outage(self, run: Run, token: str, result: Result) -> bool:
        """Puts the run back into the queue, if an outage has held it up and it may still wait."""
        if not (result.outage and result.unstarted and may_wait(run)):
            return False
        outages = self._service_runtime.store.outages
        return self._service_runtime.retry_until_available(
            lambda: outages.wait_out(run, token, result), self._give_up
        )

    def _claim(self, ticket: Ticket, token: str, crowded: bool) -> Run | None:
        settings = self._home.profile(ticket.profile).usable_settings
        # The gate needs only the date, so the local clock will do, and saves a call to Redis.
        gate = WakeLimits.of(settings, self._clock())
        return self._service_runtime.store.attempts.claim(
            ticket, self._service_runtime.id, token, gate, crowded=crowded, locks=settings.locks
        )

    def _result(self, run: Run, attempt: RunningAttempt) -> Result:
        """Runs the job. Every error becomes a result."""
        profile = self._home.profile(run.profile)
        current_profile.set(profile)
        try:
            profile_sync = self._profile_sync
            if profile_sync:
                self._service_runtime.retry_until_available(
                    lambda: profile_sync.prepare(profile, run.job), attempt.cancel
                )
            if not profile.root.is_dir():
                raise WakelineError(
                    f"profile {run.profile} is not on this worker's machine", "Check its `queue`."
                )
            context = Context(profile, self._platforms, self._service_runtime.store)
            if run.job.params:
                checked_values(
                    run.job.params, run.params
                )  # the job may have been edited while the run waited
            notes = self._approved_start(run, context, attempt)
            result = require_report(run.job, self._run_action(run, context, attempt))
            if notes:
                result = result.model_copy(update={"notes": (*notes, *result.notes)})
        except Stopped:
            result = Result(status="cancelled")
        except (WakelineError, OSError) as error:
            return Result(status="failed", reason=str(error))
        except Exception as error:
            log.exception("Run %s failed inside the worker.", run.id)
            return Result(
                status="failed", reason=f"the worker hit a {type(error).__name__}; its log has the cause"
            )
        if result.status != "cancelled":
            return result
        return self._with_stop_reason(result, attempt)

    def _with_stop_reason(self, result: Result, attempt: RunningAttempt) -> Result:
        if attempt.stop_reason == "shutdown":
            # Nobody asked for this run to end, so it is reported and may be retried.
            cause = self._sandbox.shutdown_cause() or "its worker was stopped"
            reason = f"{cause}, and the run outlasted `worker.grace`"
            return result.model_copy(update={"status": "failed", "reason": reason, "interrupted": True})
        if attempt.stop_reason == "replaced":
            return result.model_copy(update={"reason": "its worker was taken for lost"})
        return result.model_copy(update={"reason": "cancelled by hand"})

    def _approved_start(self, run: Run, context: Context, attempt: RunningAttempt) -> list[str]:
        """Raises MustAsk if the job may not start without an answer. Returns the notes for the run."""
        if not run.job.approval:
            return []
        retry_until_available = partial(self._service_runtime.retry_until_available, give_up=attempt.cancel)
        standing = require_approval(run, start_question(run, context), context, retry_until_available)
        return [standing_note(standing)] if standing else []

    def _run_action(self, run: Run, context: Context, attempt: RunningAttempt) -> Result:
        """The job's action, followed by its `verify`, and the files that they have attached."""
        job = run.job
        match job.action:
            case "slash":
                return _text_result(slash.answer(context, run), context)
            case "message" if not job.uses_sandbox:
                payload = open_payload(run, context.profile, self._service_runtime, attempt.cancel)
                return _message_result(run, context, payload)
            case "message":
                with self._prepared(run, context, attempt) as (environment, output):
                    verifier = Verifier(environment, output)
                    result = _message_result(run, context, environment.payload)
                    return with_files(verifier.checked(result), environment)
            case "shell" | "script":
                with self._prepared(run, context, attempt) as (environment, output):
                    verifier = Verifier(environment, output)
                    return with_files(verifier.checked(run_command(environment, output)), environment)
            case "prompt" | "wake" | "chat":
                # The agent runs `verify` itself, since it gets a chance to put a failure right.
                with self._prepared(run, context, attempt) as (environment, output):
                    result = self.prompts.run(run, context, environment, output, attempt)
                    return with_files(result, environment)
            case "ping":
                return Result(status="cancelled", reason="its job has become a ping job, which runs nothing")
            case unknown:
                assert_never(unknown)

    @contextmanager
    def _prepared(
        self, run: Run, context: Context, attempt: RunningAttempt
    ) -> Iterator[tuple[RunEnvironment, Output]]:
        """Makes the run's environment, and the collector of its output."""
        environment = RunEnvironment(
            run, context.profile, self._sandbox, self._service_runtime, attempt.cancel
        )
        attempt.log = LogWriter(run, context.profile, context.store, attempt.cancel)
        attempt.output = Output(environment.mask, attempt.log)
        try:
            with closing(environment):
                if run.job.earlier_jobs:
                    retry = partial(self._service_runtime.retry_until_available, give_up=attempt.cancel)
                    place_inputs(run, context, environment, attempt.output, retry)
                yield environment, attempt.output
        finally:
            attempt.log.close()
            with suppress(Stopped):
                self._service_runtime.retry_until_available(
                    lambda: self._leases.note_log(attempt), self._give_up
                )
