"""Gives each request its `Context`: the profile that it acts on, and the store that all requests share."""

from functools import cached_property
from threading import Event, Lock

from starlette.requests import Request

from gateway_bridge.public import Catalog
from wakeline.config.home import Home, Profile
from wakeline.model.job_changes import Author, Via
from wakeline.operations.context import Context
from wakeline.store import Store
from wakeline.store.format import open_format


class Site:
    """What all requests share. It is `app.state.site`."""

    def __init__(self, home: Home, store: Store | None = None) -> None:
        self.home = home
        self._store = store
        self._opening = Lock()
        # Set at shutdown, so that a request that waits for a run can answer before it is cut off.
        self.stopping = Event()

    def store(self) -> Store:
        """The store, opened on first use. Raises StoreUnavailable for as long as Redis is away."""
        with self._opening:
            known = self._store
        if known is None:
            opened = Store.of(self.home)
            with self._opening:
                self._store = self._store or opened
                return self._store
        open_format(known.connection)  # an upgrade or a restore may have happened since the last request
        return known

    def context(self, profile: str | None = None, via: Via = "api") -> Context:
        return _SiteContext(self, self.home.chosen_profile(profile)).by(Author(via))


class _SiteContext(Context):
    """A context that uses the site's store, and opens no connection of its own."""

    def __init__(self, site: Site, profile: Profile) -> None:
        super().__init__(profile, Catalog())
        self._site = site

    @cached_property
    def store(self) -> Store:
        return self._site.store()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
