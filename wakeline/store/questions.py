"""The questions that runs wait on, their answers, and the approvals that hold for later runs too."""

from datetime import datetime
from typing import Literal

from wakeline.model.approvals import StandingApproval
from wakeline.model.messages import Notice
from wakeline.model.runs import Question, Run
from wakeline.store.connection import Connection, to_ms
from wakeline.store.events import notice_json
from wakeline.store.keys import key


class Questions:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def ask(
        self, run: Run, token: str, question: Question, reason: str
    ) -> Literal["waiting", "cancelled", "refused"]:
        """Puts a claimed run back to wait for the answer. It is safe to repeat."""
        fields = {name: value for name, value in vars(question).items() if value}
        answer: Literal["waiting", "cancelled", "refused"] = self._redis.call(
            "ask_question", profile=run.profile, run_id=run.id, token=token, question=fields, reason=reason
        )
        return answer

    def advance(
        self,
        run: Run,
        *,
        quiet_until: datetime | None,
        notice: Notice | None,
        expiry_notice: Notice | None,
        refusal: str,
    ) -> None:
        """Sends the run's last question or lets it expire, if the time for that has come."""
        self._redis.call(
            "advance_question",
            profile=run.profile,
            run_id=run.id,
            question_id=run.questions[-1].id,
            timeout=round(run.job.approval_timeout * 1000),
            quiet_until=quiet_until,
            notice=notice_json(notice),
            expiry_notice=notice_json(expiry_notice),
            refusal=refusal,
        )

    def postpone(self, reference: str, until: datetime) -> None:
        with self._redis.client() as client:
            client.zadd(key("questions"), {reference: to_ms(until)}, xx=True)

    def forget(self, reference: str) -> None:
        """Takes a run that no longer exists out of the index."""
        with self._redis.client() as client:
            client.zrem(key("questions"), reference)

    def answer(self, run: Run, answered: Question, refusal: str, standing: StandingApproval | None) -> bool:
        """Stores the answer that `answered` holds. Returns False if the question is no longer open."""
        fields = answered.model_dump(
            include={"answer", "always", "reply", "answered_by"}, exclude_defaults=True
        )
        counts = self._redis.call(
            "answer_question",
            profile=run.profile,
            run_id=run.id,
            question_id=answered.id,
            answer=fields,
            refusal=refusal,
            standing=standing and standing.model_dump_json(),
        )
        return bool(counts)

    def waiting_run_ids(self, profile: str) -> list[str]:
        with self._redis.client() as client:
            references = [member.partition("/") for member in client.zrange(key("questions"), 0, -1)]
        return [run_id for owner, _, run_id in references if owner == profile]

    def standing(self, profile: str) -> dict[str, StandingApproval]:
        """The profile's standing approvals, by their subject."""
        with self._redis.client() as client:
            stored = client.hgetall(key("standing_approvals", profile))
        return {subject: StandingApproval.model_validate_json(text) for subject, text in stored.items()}

    def withdraw_standing(self, profile: str, subject: str) -> None:
        with self._redis.client() as client:
            client.hdel(key("standing_approvals", profile), subject)
