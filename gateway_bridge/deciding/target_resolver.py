"""Works out which chats get a job's results and its alerts, and which are the profile's home channel."""

from functools import cached_property

from wakeline.common.errors import BadInput
from wakeline.model.jobs import Job, Origin
from wakeline.model.targets import LOCAL, Target, split_targets
from wakeline.operations.context import Context


class TargetResolver:
    """Resolves the targets of one profile. It remembers what it has read, so make one for each task."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._resolved: dict[tuple[str, Origin | None], list[Target]] = {}

    @cached_property
    def home(self) -> list[Target]:
        """The chats of the home channel. Empty if its setting cannot be read, which `status` reports."""
        try:
            return self._resolve(self.context.routes.home_texts())
        except BadInput:
            return []

    @cached_property
    def _other_spellings(self) -> dict[Target, Target]:
        return self.context.store.chat_names.all(self.context.profile.name)

    def heard_as(self, target: Target) -> Target:
        return self.spellings(target)[0]

    def spellings(self, target: Target) -> tuple[Target, ...]:
        """All known spellings of a chat. The first is the one under which it is heard."""
        if target.platform not in self.context.platforms.receiving_names():
            return (target,)
        chat = self._other_spellings.get(target, target)
        return (chat, *(other for other, heard_as in self._other_spellings.items() if heard_as == chat))

    def result_targets(self, job: Job) -> list[Target]:
        return self._resolve_list(job.deliver, job.origin)

    def alert_targets(self, job: Job) -> list[Target]:
        """The chats that are told when a job fails or recovers. If none is named, that is the home channel."""
        named = job.alert_to or self._default_alert_to or job.deliver
        chats = [target for target in self._resolve_list(named, job.origin) if target != LOCAL]
        return chats or self.home

    @cached_property
    def _default_alert_to(self) -> str | None:
        return self.context.profile.usable_settings.delivery.alert_to

    def _resolve_list(self, targets: str, origin: Origin | None) -> list[Target]:
        if (targets, origin) not in self._resolved:
            self._resolved[targets, origin] = self._resolve(split_targets(targets), origin)
        return list(self._resolved[targets, origin])

    def _resolve(self, texts: list[str], origin: Origin | None = None) -> list[Target]:
        targets: list[Target] = []
        for text in texts:
            try:
                targets += self.context.routes.resolve(text, origin)
            except BadInput:
                # A bad target is kept as it was written. Its message then dies in the outbox with the cause,
                # and can be retried once that is mended.
                written = text
                if text == "origin" and origin:
                    written = origin.target
                platform, _, address = written.partition(":")
                targets.append(Target(platform, address))
        return self.context.routes.each_chat_once(list(dict.fromkeys(targets)))
