"""The messages of a mail folder, as items."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from wakeline.access.watch_access import mail_login
from wakeline.schedules.watch.sources import mail_folder
from worker.watchers.check import CheckContext
from worker.watchers.items import imap
from worker.watchers.items.parsers import in_turn
from worker.watchers.items.source import Batch, Item, list_line
from worker.web.subprocess_call import call_in_subprocess


class MailSource:
    def __init__(self, context: CheckContext) -> None:
        self.identity: tuple[object, ...] = (context.watch.subject, context.watch.user)
        self._context = context

    def read(self, cursor: str | None) -> Batch | None:
        watch = self._context.watch
        user, password = mail_login(watch, self._context.profile)
        query = imap.Query(
            **asdict(mail_folder(watch.subject)),
            user=user,
            password=password,
            sender=watch.sender,
            subject=watch.mail_subject,
        )
        arguments = [json.dumps(asdict(query)), cursor]
        failure = f"The mail in {watch.subject} could not be read"
        answer = json.loads(in_turn(call_in_subprocess(imap.__file__, arguments, failure)))
        if answer["cursor"] == cursor and not self._context.by_hand:
            return None
        items = [
            Item(
                [mail["key"]],
                list_line(mail["data"]["subject"], f"(from {mail['data']['from']})"),
                mail["data"],
                mail["is_wanted"],
            )
            for mail in answer["mails"]
        ]
        again_at = datetime.now(UTC) if answer["has_more"] else None
        return Batch(items, answer["cursor"], again_at=again_at)
