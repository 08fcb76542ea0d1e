"""The controls of the job form and their layout, made from the descriptions of the job's fields."""

from dataclasses import dataclass

from wakeline.model.field_specs import FieldGroup, JobField
from wakeline.model.jobs import JOB_FIELDS, UNTIL_FIELDS
from wakeline.model.kinds import USER_KINDS

# The tabs that choose the kind of job, with their labels. The kinds that run commands come first, and wakes last.
_TAB_ORDER = sorted(
    USER_KINDS.items(), key=lambda row: (row[1].runs_elsewhere, row[1].pool != "commands", row[1].is_wake)
)
KINDS = {kind: traits.label or kind.capitalize() for kind, traits in _TAB_ORDER}
# These groups have a card each. The others are folded away at the end of the form.
_OPEN_GROUPS = (FieldGroup.IDENTITY, FieldGroup.ACTION, FieldGroup.TIME, FieldGroup.DELIVERY)
# How to type a value, where the form has a syntax of its own.
_TYPING_HINTS = {
    "args": "Quote them as in a shell.",
    "env": "Write NAME=VALUE, one a line.",
    "mounts": "Write one a line.",
    "params": "Write one a line.",
    "budget": "Write it like `run_tokens=20000, monthly_cost=5`.",
    "toolsets": "For that, write `none`.",
}
_SILENT_CHOICES = (
    ("", "With its output, if it has a target"),
    ("false", "With its output"),
    ("true", "Only when it fails"),
)


@dataclass(frozen=True)
class FormControl:
    """The input, text area or menu for one field."""

    field: JobField

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def label(self) -> str:
        if self.name == "silent":
            return "Speaks"
        return self.field.spec.label or self.name.replace("_", " ").capitalize()

    @property
    def hint(self) -> str:
        if self.name == "silent":  # its menu is worded as the opposite of the field, and explains itself
            return ""
        sentences = [self.field.description]
        if self.name in _TYPING_HINTS:
            sentences.append(_TYPING_HINTS[self.name])
        if self.field.is_comma_list:
            sentences.append("Put commas between them.")
        return " ".join(sentences)

    @property
    def placeholder(self) -> str:
        return self.field.spec.example or self._default_text

    @property
    def choices(self) -> tuple[tuple[str, str], ...]:
        """The values and labels of its menu, if it has one. The empty value stands for the default."""
        field = self.field
        if self.name == "silent":
            return _SILENT_CHOICES
        if field.value_type == "switch":
            return self._switch_choices
        if not field.choices:
            return ()
        others = [(choice, choice) for choice in field.choices if choice != field.default]
        return (("", self._default_text), *others)

    @property
    def kinds(self) -> list[str]:
        """The kinds of job for which it shows. Empty if it shows for all."""
        if self.name == "done":
            return [kind for kind, traits in USER_KINDS.items() if traits.is_wake]
        return [kind for kind, traits in USER_KINDS.items() if self.name in traits.fields]

    def shows_for(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    @property
    def _switch_choices(self) -> tuple[tuple[str, str], ...]:
        if self.field.default is None:
            return (("", self._default_text), ("true", "yes"), ("false", "no"))
        if self.field.default:
            return (("", "yes"), ("false", "no"))
        return (("", "no"), ("true", "yes"))

    @property
    def _default_text(self) -> str:
        return self.field.default_text.replace("`", "")


def kinds_of_group(controls: list[FormControl]) -> list[str]:
    """The kinds of job for which any of the controls shows. Empty if one of them shows for all."""
    if not all(control.kinds for control in controls):
        return []
    return sorted({kind for control in controls for kind in control.kinds})


def kind_styles() -> str:
    """The style sheet that hides the controls which do not belong to the chosen tab."""
    rules = [
        f'.job-form:has(.kinds [value="{kind}"]:checked) [data-kinds]:not([data-kinds~="{kind}"])'
        for kind in KINDS
    ]
    return ",\n".join(rules) + " { display: none; }\n"


def _all_controls() -> list[FormControl]:
    controls = []
    for name, field in JOB_FIELDS.items():
        # The id is never typed here, and the kind is chosen with tabs.
        if name in ("id", "kind") or field.spec.group == FieldGroup.ORIGIN:
            continue
        controls.append(FormControl(field))
        if name == "until":  # its own control holds `expires`, and its other parts get one each
            controls += [FormControl(part) for part in UNTIL_FIELDS.values() if part.name != "expires"]
    return controls


def _controls_in(group: FieldGroup) -> list[FormControl]:
    return [control for control in FIELDS if control.field.spec.group == group]


FIELDS = _all_controls()
IDENTITY = _controls_in(FieldGroup.IDENTITY)
# The text areas come first, so that a prompt stands above its optional script.
ACTIONS = sorted(_controls_in(FieldGroup.ACTION), key=lambda control: control.field.spec.lines == 1)
WHEN = _controls_in(FieldGroup.TIME)
DELIVERY = _controls_in(FieldGroup.DELIVERY)
FOLDED = {
    group.value: _controls_in(group)
    for group in FieldGroup
    if group not in (*_OPEN_GROUPS, FieldGroup.ORIGIN)
}
