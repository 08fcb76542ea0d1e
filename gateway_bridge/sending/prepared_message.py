"""Splits a message into parts for its platform, and sends a part with the secrets in any error masked."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gateway_bridge.catalog import Catalog
from gateway_bridge.platform import Accepted, OutgoingPart, Refused, TryLater
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask, secret_values, url_secrets
from wakeline.model.messages import Content, Member, digest
from wakeline.operations.context import Context

log = logging.getLogger(__name__)
_MAX_REASON = 400


@contextmanager
def masked_errors(platform: str, mask: Mask) -> Iterator[None]:
    """Turns every error into Refused or TryLater, and masks its text, since a server may echo a token in it."""

    def safe(text: str) -> str:
        return " ".join(mask.text(text).split())[:_MAX_REASON]

    try:
        yield
    except TryLater as error:
        raise TryLater(
            safe(error.cause), after=error.after, unsure=error.unsure, unreached=error.unreached
        ) from None
    except (Refused, BadInput) as error:
        raise Refused(safe(error.cause), safe(error.fix)) from None
    except Exception as error:
        cause = safe(f"the adapter failed: {error!r}")
        log.error("%s: %s", platform, cause)
        raise TryLater(cause, unsure=True) from None


class PreparedMessage:
    """A message with its adapter and its parts. Making one raises Refused if the target is bad or not set up."""

    def __init__(
        self, context: Context, catalog: Catalog, content: Content, members: tuple[Member, ...]
    ) -> None:
        try:
            credentials = context.profile.credentials
            # Resolved again, since the platform may have been set up only after the message was made.
            target = context.routes.resolve(str(content.target))[0]
            self.platform = catalog.adapter(target.platform, credentials)
        except BadInput as error:
            raise Refused(error.cause, error.fix) from None
        self.content = content.model_copy(update={"target": target})
        self.parts = self.platform.parts(self.content)
        self._members = members
        secrets = secret_values(context.profile.env, presume=True) | secret_values(credentials, presume=False)
        self._mask = Mask(secrets | url_secrets(target.chat))

    def send(self, index: int) -> Accepted:
        """Sends one part, or raises Refused or TryLater."""
        key = digest(self.content.id, index) if index else self.content.id
        with masked_errors(self.content.target.platform, self._mask):
            accepted = self.platform.send(OutgoingPart(self.parts[index], key, self.content, self._members))
        return accepted or Accepted()
