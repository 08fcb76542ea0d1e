"""Turns a job's targets into the places that they name for a profile."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from wakeline.common.errors import BadInput, NotSetUp, quoted, suggestion
from wakeline.config.home import Profile, command_for
from wakeline.model.jobs import Origin
from wakeline.model.targets import LOCAL, Target, split_targets


class Platforms(Protocol):
    """What the core needs to know of the bridge's platforms. Whoever starts a service passes it in."""

    def names(self) -> Sequence[str]: ...

    def receiving_names(self) -> Sequence[str]:
        """The platforms from which Wakeline can receive messages."""

    def why_not_receiving(self, platform: str, credentials: Mapping[str, str]) -> str | None:
        """What to do so that messages from this platform are received. None if they are."""

    def command_prefix(self, platform: str) -> str:
        """What people start a command with on this platform."""

    def target(self, platform: str, address: str, credentials: Mapping[str, str]) -> Target:
        """The target, with its address in canonical form. Raises BadInput, or NotSetUp if credentials are missing."""


class Routes:
    """Resolves targets such as `origin`, `all` and `telegram` to the chats that they mean for one profile."""

    def __init__(self, profile: Profile, platforms: Platforms, heard_as: Callable[[Target], Target]) -> None:
        self._profile = profile
        self._platforms = platforms
        self._heard_as = heard_as

    def heard_as(self, target: Target) -> Target:
        """The spelling under which Wakeline hears this chat. A chat's name and its id both give the same one."""
        if target.platform not in self._platforms.receiving_names():
            return target
        return self._heard_as(target)

    def each_chat_once(self, targets: Sequence[Target]) -> list[Target]:
        """The targets, without those that lead to the same chat as an earlier one."""
        platforms = [target.platform for target in targets]
        if len(set(platforms)) == len(platforms):
            return list(targets)
        by_chat: dict[Target, Target] = {}
        for target in targets:
            by_chat.setdefault(self.heard_as(target), target)
        return list(by_chat.values())

    def resolve(self, text: str, origin: Origin | None = None) -> list[Target]:
        """Where one target of a list leads."""
        name, _, address = text.partition(":")
        if name == "local":
            return [LOCAL]
        if name == "origin":
            if origin:
                return self.resolve(origin.target)
            return self.home() or [LOCAL]
        if name == "all":
            homes = [*self.home(), *(self._chat(platform, "") for platform in self._platforms_with_home())]
            if not homes:
                raise NotSetUp("`all` means every home channel, and there is none", self.home_fix)
            return list(dict.fromkeys(homes))
        return [self._chat(name, address)]

    def resolve_all(self, targets: str, origin: Origin | None = None) -> list[Target]:
        """Where a list of targets leads, with each chat once."""
        found = []
        for text in split_targets(targets):
            found += self.resolve(text, origin)
        return self.each_chat_once(list(dict.fromkeys(found)))

    def home(self) -> list[Target]:
        """Where alerts go that have no chat of their own: `delivery.home`, else the first home channel."""
        chats = []
        for text in self.home_texts():
            platform, _, address = text.partition(":")
            chats.append(self._chat(platform, address))
        return chats

    def home_texts(self) -> list[str]:
        """The targets of `home`, as they are written."""
        chosen = self._profile.settings.delivery.home
        if chosen:
            return [text for text in split_targets(chosen) if text != "local"]
        return self._platforms_with_home()[:1]

    @property
    def home_fix(self) -> str:
        """What an error tells the owner to do when there is no home channel."""
        return f"Run `{command_for(self._profile.name)} setup`, or set `delivery.home` in {self._profile.config_file}."

    def _platforms_with_home(self) -> list[str]:
        credentials = self._profile.credentials
        return [name for name in self._platforms.names() if _home_address(name, credentials)]

    def _chat(self, platform: str, address: str) -> Target:
        known = self._platforms.names()
        if platform not in known:
            words = ["local", "origin", "all", *known]
            fix = suggestion(platform, words) or f"Use one of {', '.join(words)}."
            raise BadInput(f"there is no platform {quoted(platform)}", fix)
        credentials = self._profile.credentials
        try:
            address = address or _home_address(platform, credentials)
            return self._platforms.target(platform, address, credentials)
        except NotSetUp as error:
            raise NotSetUp(error.cause, f"{error.fix} The file is {self._profile.env_file}.") from None


def _home_address(platform: str, credentials: Mapping[str, str]) -> str:
    # Hermes says ROOM for Matrix and ADDRESS for e-mail.
    names = (f"{platform.upper()}_HOME_{word}" for word in ("CHANNEL", "ROOM", "ADDRESS"))
    address = next((credentials[name] for name in names if name in credentials), "")
    thread = credentials.get(f"{platform.upper()}_HOME_CHANNEL_THREAD_ID")
    if address and thread and ":" not in address:
        return f"{address}:{thread}"
    return address
