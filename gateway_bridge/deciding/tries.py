"""Decides a try by the same rules as any run, and keeps nothing of that decision but a description."""

from datetime import timedelta

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.decisions import Decider, EventBatch
from gateway_bridge.deciding.rules import Outlook
from gateway_bridge.platform import Refused
from gateway_bridge.sending.prepared_message import PreparedMessage
from wakeline.model.messages import Decision, Outgoing
from wakeline.model.runs import Run, WouldSend
from wakeline.model.targets import LOCAL, shown_target


class TryBatch(EventBatch):
    """A batch for one try alone, so that no other event sees its changes to the dedup records."""

    def outlook(self, run: Run) -> Outlook:
        stored = self.context.store.jobs.get(run.profile, run.job_id)
        if stored is None or stored.state != "paused" or run.job.schedule.kind == "once":
            return super().outlook(run)
        # A paused job is judged as it will be when it is live.
        settings = self.context.profile.usable_settings
        alert_after = run.job.alert_after or settings.delivery.alert_after
        return Outlook(alert_after, timedelta(seconds=settings.audit.grace), ended=False)


class TryDecider(Decider):
    def decide(self) -> Decision:
        real = super().decide()
        would_send = [self._described(message) for message in real.messages]
        would_send += [
            WouldSend(target=str(LOCAL), text=content.text, format=content.format) for content in real.local
        ]
        would_send += [
            WouldSend(target=delivery.target, reason=delivery.reason)
            for delivery in real.deliveries
            if delivery.status == "suppressed"
        ]
        return Decision(event=self.event, would_send=would_send)

    def _described(self, message: Outgoing) -> WouldSend:
        content, problem = message.content, None
        try:
            PreparedMessage(self.batch.context, Catalog(), content, ())  # this calls no platform
        except Refused as error:
            problem = self.mask.text(str(error))
        return WouldSend(
            target=shown_target(str(content.target)),
            text=content.text,
            format=content.format,
            held_until=message.hold_until,
            in_digest=message.digest is not None,
            problem=problem,
        )
