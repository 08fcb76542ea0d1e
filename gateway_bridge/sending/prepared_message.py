"""Splits a message into parts for its platform, and sends a part with the secrets in any error masked."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gateway_bridge.catalog import Catalog
from gateway_bridge.platform import Accepted, OutgoingFile, OutgoingPart, Part, Refused, TryLater
from gateway_bridge.sending.message_files import MissingFile, outgoing_file, why_not_taken, with_file_lines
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
    except MissingFile:
        raise
    except (Refused, BadInput) as error:
        raise Refused(safe(error.cause), safe(error.fix)) from None
    except Exception as error:
        cause = safe(f"the adapter failed: {error!r}")
        log.error("%s: %s", platform, cause)
        raise TryLater(cause, unsure=True) from None


class PreparedMessage:
    """A message with its adapter and its parts. Making one raises Refused if the target is bad or not set up."""

    def __init__(
        self,
        context: Context,
        catalog: Catalog,
        content: Content,
        members: tuple[Member, ...],
        files: Sequence[OutgoingFile] = (),
    ) -> None:
        """`files` are sent beside those that the content names."""
        try:
            credentials = context.profile.credentials
            # Resolved again, since the platform may have been set up only after the message was made.
            target = context.routes.resolve(str(content.target))[0]
            self.platform = catalog.adapter(target.platform, credentials)
        except BadInput as error:
            raise Refused(error.cause, error.fix) from None
        self._files = [*(outgoing_file(context, carried) for carried in content.files), *files]
        fitting = self.platform.files_that_fit(target, self._files)
        self.content = self._with_lines_for_others(content.model_copy(update={"target": target}), fitting)
        self.parts = self.platform.parts(self.content)
        if fitting:
            self.parts = self.platform.with_files(self.content, self.parts, fitting)
        self._members = members
        secrets = secret_values(context.profile.env, presume=True) | secret_values(credentials, presume=False)
        self._mask = Mask(secrets | url_secrets(target.chat))

    def _with_lines_for_others(self, content: Content, fitting: Sequence[OutgoingFile]) -> Content:
        """The content with a line about each file that the platform cannot take."""
        others = [file for file in self._files if file not in fitting]
        if self.platform.lists_files:
            others = [file for file in others if not file.url]
        if not others:
            return content
        return with_file_lines(content, others, why_not_taken(self.platform, content.target))

    def send(self, index: int) -> Accepted:
        """Sends one part, or raises Refused or TryLater."""
        key = digest(self.content.id, index) if index else self.content.id
        part = self.parts[index]
        try:
            return self._send(part, key, self.content)
        except Refused as error:
            # If no run keeps the file, the caller is waiting, and gets the error itself.
            if not any(file.command for file in part.files):
                raise
            return self._send_without_files(part, key, error)

    def _send_without_files(self, part: Part, key: str, error: Refused) -> Accepted:
        """Tells the chat of files that the platform has refused, or that are gone."""
        files = part.files
        if isinstance(error, MissingFile):
            files = tuple(replace(file, url=None, command=None) for file in files)
        content = self.content.model_copy(update={"text": part.text})
        content = with_file_lines(content, files, error.cause)
        accepted = Accepted()
        for number, stand_in in enumerate(self.platform.parts(content)):
            accepted = self._send(stand_in, digest(key, "without files", number), content)
        return accepted

    def _send(self, part: Part, key: str, content: Content) -> Accepted:
        with masked_errors(content.target.platform, self._mask):
            accepted = self.platform.send(OutgoingPart(part, key, content, self._members, self._files))
        return accepted or Accepted()
