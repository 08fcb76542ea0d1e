"""What holds for each request of one watcher: where it may go, the headers that it sends, and the charset it reads."""

from collections.abc import Mapping, Sequence

from wakeline.common.addresses import AddressRule


class RequestRule(AddressRule):
    def __init__(self, allowed: Sequence[str], headers: Mapping[str, str], charset: str | None) -> None:
        super().__init__(allowed)
        self.headers = headers  # with their secrets filled in
        self.charset = charset
