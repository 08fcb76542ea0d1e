"""Takes the requests to the URLs of hooks and pings: judges each, and stores it before it is answered."""

import time
from collections import Counter
from threading import Lock
from typing import Any

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home, Profile, command_for
from wakeline.model.hook_requests import Headers, HookRequest, delivery_id, signature_fault, why_filtered
from wakeline.model.messages import Notice, digest
from wakeline.operations.hooks import secret_of
from wakeline.runtime.file_folder import NotKept
from wakeline.runtime.payloads import PayloadData
from wakeline.runtime.run_files import RunFiles
from wakeline.schedules import Hook
from wakeline.store import Store
from wakeline.store.hooks import Addressee, HookOutcome
from wakeline.store.jobs import new_run_id

WINDOW_SECONDS = 10
MAX_LOG_BYTES = 100_000
_MAX_IN_WINDOW = {"hook": 2000, "ping": 100}
_MAX_UNFINISHED = 1000
_NAMES = {"application/json": "payload.json", "text/plain": "payload.txt"}


class _Counts:
    """Counts things by name, and starts again from zero with each window of time."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._ends_at = 0.0

    def add(self, *name: str) -> int:
        with self._lock:
            if time.monotonic() >= self._ends_at:
                self._counts.clear()
                self._ends_at = time.monotonic() + WINDOW_SECONDS
            self._counts[name] += 1
            return self._counts[name]


class HookIntake:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._counts = _Counts()

    def addressee(self, kind: str, token: str, headers: Headers) -> Addressee | None:
        found = self._store.hooks.addressee(token, delivery_id(headers))
        if found and found.job.schedule.kind == kind:
            return found
        return None

    def take_hook(self, to: Addressee, headers: Headers, body: bytes) -> HookOutcome:
        hook, profile, request = to.job.schedule, self._home.profile(to.profile), HookRequest.of(headers)
        assert isinstance(hook, Hook)
        # The signature comes first, so that no other answer tells a stranger that the URL is right.
        if not self._is_signed(to, hook, profile, headers, body):
            return HookOutcome("unknown")
        if to.earlier_run:
            return HookOutcome("repeated", to.earlier_run)
        if self._is_too_soon(to):
            return HookOutcome("full", reason="too many requests have come")
        filtered = why_filtered(hook, body, request.media_type)
        if filtered:
            self._note(to, "filter", filtered, None)
            return HookOutcome("filtered", reason=filtered)
        outcome = self._stored(to, profile, request, delivery_id(headers), body)
        if outcome.status == "full":
            why = "too many of the job's runs are waiting"
            self.refuse(to, "line", why, f"See `{command_for(to.profile)} runs list {to.job.id}`.")
            return HookOutcome("full", reason=why)
        return outcome

    def take_ping(self, to: Addressee, signal: str, ping_id: str, body: bytes) -> HookOutcome:
        """`signal` is empty, `start`, `fail`, `log` or an exit code."""
        if self._is_too_soon(to):
            return HookOutcome("full", reason="too many requests have come")
        mask = mask_for(self._home.profile(to.profile), self._store.connection.url)
        result = _result_of(signal) | {"stdout": _as_log(mask.data(body))}
        if self._store.hooks.add_ping(to, digest(ping_id)[:16], result):
            return HookOutcome("queued")
        return HookOutcome("unknown")

    def refuse(self, to: Addressee, topic: str, why: str, fix: str) -> None:
        """Tells the job's owner of a request that is lost, since many senders neither try again nor complain."""
        text = f"Job {to.job.name} has refused a request: {why}. {fix}"
        self._note(
            to, topic, why, Notice(text=text, job=to.job, alert=True, topic=f"hook-{topic}:{to.job.id}")
        )

    def _note(self, to: Addressee, topic: str, why: str, notice: Notice | None) -> None:
        if self._counts.add(to.token, topic) == 1:  # a flood must not become a flood of writes
            self._store.hooks.note_turned_away(to, why, notice)

    def _is_too_soon(self, to: Addressee) -> bool:
        limit = _MAX_IN_WINDOW[to.job.schedule.kind]
        if self._counts.add(to.token) <= limit:
            return False
        why = f"more than {limit:,} have come in {WINDOW_SECONDS} s"
        self.refuse(to, "rate", why, "Have the sender slow down.")
        return True

    def _is_signed(self, to: Addressee, hook: Hook, profile: Profile, headers: Headers, body: bytes) -> bool:
        try:
            secret = secret_of(hook, profile)
        except BadInput as error:
            self.refuse(to, "secret", error.cause, error.fix)
            return False
        fault = signature_fault(headers, body, secret, to.now) if secret else None
        if fault:
            rotate = f"{command_for(to.profile)} cron hook {to.job.id} --rotate"
            fix = f"Give the sender the secret in {hook.secret}. If the sender is a stranger, run `{rotate}`."
            self.refuse(to, "signature", fault, fix)
        return fault is None

    def _stored(
        self, to: Addressee, profile: Profile, request: HookRequest, delivery: str, body: bytes
    ) -> HookOutcome:
        # Fewer large bodies may wait, or they would outgrow `retention.files` and be removed before their runs.
        room = profile.usable_settings.retention.files // 8
        max_unfinished = min(_MAX_UNFINISHED, 1 + room // (len(body) + 1))
        if to.unfinished >= max_unfinished:
            return HookOutcome("full")
        run_id = new_run_id()
        # The sender's own type is not the file's, since the dashboard serves a file by its type.
        name = _NAMES.get(request.media_type)
        content = PayloadData("payload", body, "application/octet-stream")
        if name:
            content = PayloadData(name, body, request.media_type)
        try:
            payload = content.keep(RunFiles(profile, self._store, to.job.id, run_id))
        except NotKept as error:
            self.refuse(to, "disk", f"its body was not kept, because {error.cause}", error.fix)
            raise WakelineError("the request cannot be stored") from None
        return self._store.hooks.add_request(to, run_id, delivery, request, payload, max_unfinished)


def _result_of(signal: str) -> dict[str, Any]:
    match signal:
        case "":
            return {"status": "succeeded"}
        case "start":
            return {"status": "running"}
        case "log":
            return {"status": "skipped", "reason": "log"}
        case "fail":
            return {"status": "failed", "reason": "it reported a failure"}
    code = int(signal)
    if code == 0:
        return {"status": "succeeded", "exit_code": 0}
    return {"status": "failed", "reason": f"exit code {code}", "exit_code": code}


def _as_log(body: bytes) -> str:
    """The body as text. Of a long one, the start and the end are kept."""
    cut, half = len(body) - MAX_LOG_BYTES, MAX_LOG_BYTES // 2
    if cut > 0:
        body = body[:half] + f"\n[... {cut:,} bytes cut ...]\n".encode() + body[-half:]
    return body.decode(errors="replace")
