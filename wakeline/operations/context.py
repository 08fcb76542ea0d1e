"""What every operation is given: a profile, its store, and the chat platforms that it can reach."""

from copy import copy
from functools import cached_property

from wakeline.access.routes import Platforms, Routes
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Profile
from wakeline.model.job_changes import WAKELINE, Author
from wakeline.model.targets import Target
from wakeline.store import Store


class Context:
    """The profile that an operation acts on. Redis is reached only when an operation needs it."""

    author: Author = (
        WAKELINE  # whom the history of a job names for the changes that are made with this context
    )

    def __init__(self, profile: Profile, platforms: Platforms, store: Store | None = None) -> None:
        self.profile = profile
        self.platforms = platforms
        self.routes = Routes(profile, platforms, self._heard_as)
        self._store = store

    def by(self, author: Author) -> "Context":
        """The same context, for changes that this author makes."""
        context = copy(self)
        context.author = author
        return context

    def _heard_as(self, target: Target) -> Target:
        try:
            return self.store.chat_names.heard_as(self.profile.name, target)
        except StoreUnavailable:
            if self._store:  # a service waits for Redis, while a command such as `send` works without it
                raise
            return target

    @cached_property
    def store(self) -> Store:
        return self._store or Store.of(self.profile.home)
