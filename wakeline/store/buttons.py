"""Stores the buttons that messages offer, and takes each press once."""

from wakeline.model.buttons import Offer, OfferState, button_id
from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.store.connection import Connection
from wakeline.store.keys import key
from wakeline.store.policy import policy_of


def _by_position(fields: dict[str, str], prefix: str) -> dict[int, str]:
    return {
        int(name.removeprefix(prefix)): value for name, value in fields.items() if name.startswith(prefix)
    }


class ButtonOffers:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def get(self, profile: str, message_id: str) -> OfferState | None:
        (fields,) = self._redis.hashes([key("offer", profile, message_id)])
        if not fields:
            return None
        return OfferState(
            offer=Offer.model_validate_json(fields["offer"]),
            pressed_by=_by_position(fields, "pressed:"),
            answers=_by_position(fields, "answer:"),
            platform_id=fields.get("platform_id"),
            closed="closed" in fields,
            refused="refused" in fields,
        )

    def add(self, profile: str, message_id: str, offer: Offer) -> None:
        """Call it before the message is sent. A repeat changes nothing."""
        self._redis.call(
            "add_offer",
            profile=profile,
            message=message_id,
            chat=digest(offer.target.platform, offer.target.chat),
            offer=offer.model_dump_json(exclude_defaults=True),
        )

    def press(
        self,
        profile: str,
        message_id: str,
        position: int,
        turn: Job,
        *,
        final: bool,
        name: str,
        platform_id: str,
    ) -> bool:
        """Queues `turn`, which runs the button's command. Returns False, and does nothing, if the button is spent."""
        button = button_id(message_id, position)
        return bool(
            self._redis.call(
                "press_button",
                profile=profile,
                message=message_id,
                position=position,
                button=button,
                final=final,
                name=name,
                platform_id=platform_id,
                run=digest(profile, button)[:16],
                job={"id": turn.id, "job": turn.stored(), "policy": policy_of(turn)},
            )
        )

    def note_answer(self, profile: str, message_id: str, position: int, text: str) -> None:
        fields = {f"answer:{position}": text}
        self._redis.call("note_offer", profile=profile, message=message_id, fields=fields)

    def note_refusal(self, profile: str, message_id: str) -> None:
        self._redis.call("note_offer", profile=profile, message=message_id, fields={"refused": 1})
