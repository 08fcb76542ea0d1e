"""The base class of every schedule and watcher: its `kind`, its label, and how it is written as JSON."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer


class BaseSchedule(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True)

    # Whether it has one slot after another, at times that are known in advance.
    repeats_by_clock: ClassVar[bool] = False

    kind: str
    display: str = ""

    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # `kind` picks the class when the JSON is read again, so it is written even with exclude_defaults.
        fields = {"kind": self.kind, **dump(self)}
        if self.kind == "interval" and fields["seconds"] % 60 == 0:
            fields["minutes"] = fields.pop("seconds") // 60
        return fields
