"""Prepares a message that has buttons, and the edit that shows what a press has done.

If a platform refuses either, that is noted in the store. The next try then sends an ordinary message in its place.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gateway_bridge.bot_profiles import other_profile_in
from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.wording import as_markdown
from gateway_bridge.platform import Accepted, Part, Refused, ShownButton, TryLater
from gateway_bridge.sending.prepared_message import PreparedMessage
from gateway_bridge.sending.standard_buttons import buttons_of
from gateway_bridge.sending.typed_commands import is_heard, typed_commands
from gateway_bridge.text.characters import printable
from wakeline.model.buttons import Button, Offer, OfferState, button_id, split_button_id
from wakeline.model.messages import Content, Message
from wakeline.operations.context import Context

# Slack takes 75 characters, and Discord 80, which they count in UTF-16. A phone shows fewer.
_MAX_LABEL = 36


class _WithButtons(PreparedMessage):
    """A message whose last part shows, or edits, the offer with the id `offer_id`."""

    def __init__(
        self, context: Context, catalog: Catalog, content: Content, message: Message, offer_id: str
    ) -> None:
        super().__init__(context, catalog, content, message.members)
        self._note_refusal = partial(context.store.buttons.note_refusal, message.profile, offer_id)

    def send(self, index: int) -> Accepted:
        try:
            return super().send(index)
        except Refused as error:
            if index < len(self.parts) - 1:
                raise
            self._note_refusal()
            raise TryLater(f"{error.cause}; the next try is without buttons", after=1) from None


def prepare(context: Context, catalog: Catalog, message: Message, content: Content) -> PreparedMessage:
    """`content` is the message's, with the text that is to be sent."""
    if content.answers_button:
        edit = _edit(context, catalog, message, content)
        return edit or PreparedMessage(context, catalog, content, message.members)
    plain = PreparedMessage(context, catalog, content, message.members)
    buttons = buttons_of(context, message)
    if not buttons or not plain.parts:
        return plain
    content = content.model_copy(update={"target": plain.content.target})
    earlier = context.store.buttons.get(message.profile, content.id)
    if not is_heard(context, content.target) or (earlier and earlier.refused):
        commands = typed_commands(context, content, buttons)
        return PreparedMessage(context, catalog, _followed_by(content, commands), message.members)
    other = other_profile_in(context, content.target)
    if other and not content.is_reminder:
        warning = (
            f"This is from profile {message.profile}. Commands typed in this chat go to profile {other}."
        )
        content = _followed_by(content, warning)
    # An earlier try may have arrived, so each position must keep its meaning.
    return _offer(context, catalog, message, content, earlier.offer.buttons if earlier else buttons)


def _offer(
    context: Context, catalog: Catalog, message: Message, content: Content, buttons: Sequence[Button]
) -> PreparedMessage:
    if _are_numbered(buttons):
        content = _followed_by(content, "\n".join(_numbered(buttons)))
    prepared = _WithButtons(context, catalog, content, message, content.id)
    *parts, last = prepared.parts
    if last.file_name or last.files:  # a file cannot be edited, so the buttons get a part of their own
        parts.append(last)
        last = Part("For the message above:")
    offer = Offer(target=content.target, text=last.text, format=content.format, buttons=buttons)
    context.store.buttons.add(message.profile, content.id, offer)
    prepared.parts = [*parts, replace(last, buttons=tuple(_shown(content.id, buttons)))]
    return prepared


def _edit(context: Context, catalog: Catalog, message: Message, answer: Content) -> PreparedMessage | None:
    """The pressed message with the answers so far, and the buttons that are left. None if it cannot be edited."""
    offer_id, position = split_button_id(answer.answers_button or "")
    context.store.buttons.note_answer(message.profile, offer_id, position, answer.text)
    state = context.store.buttons.get(message.profile, offer_id)
    if state is None or state.refused:
        return None
    offer = state.offer
    original = answer.model_copy(update={"text": offer.text, "format": offer.format})
    prepared = _WithButtons(context, catalog, _followed_by(original, _answers(state)), message, offer_id)
    if len(prepared.parts) != 1:  # the answers do not fit
        return None
    left = [
        button
        for position, button in enumerate(_shown(offer_id, offer.buttons))
        if position not in state.pressed_by and not state.closed
    ]
    prepared.parts = [replace(prepared.parts[0], buttons=tuple(left), replaces=state.platform_id)]
    return prepared


def _answers(state: OfferState) -> str:
    lines = []
    for position, answer in sorted(state.answers.items()):
        label, name = state.offer.buttons[position].label, state.pressed_by[position]
        if name:
            label += f" ({name})"
        lines.append(f"{label}: {answer}")
    return "\n".join(lines)


def _are_numbered(buttons: Sequence[Button]) -> bool:
    """Whether a label is too long for a button. The message then lists all the labels in full."""
    return any(len(button.label) > _MAX_LABEL for button in buttons)


def _numbered(buttons: Sequence[Button]) -> list[str]:
    return [f"({number}) {button.label}" for number, button in enumerate(buttons, 1)]


def _shown(message_id: str, buttons: Sequence[Button]) -> list[ShownButton]:
    labels = [button.label for button in buttons]
    if _are_numbered(buttons):
        labels = _numbered(buttons)
    shown = []
    for position, button in enumerate(buttons):
        label = " ".join(printable(labels[position]).split())
        if len(label) > _MAX_LABEL:
            label = f"{label[: _MAX_LABEL - 1]}…"
        keycap = f"{position + 1}\N{VARIATION SELECTOR-16}\N{COMBINING ENCLOSING KEYCAP}"
        shown.append(ShownButton(button_id(message_id, position), label, button.emoji or keycap))
    return shown


def _followed_by(content: Content, plain_text: str) -> Content:
    if not plain_text:
        return content
    if content.format == "markdown":
        plain_text = as_markdown(plain_text)
    return content.model_copy(update={"text": f"{content.text}\n\n{plain_text}"})
