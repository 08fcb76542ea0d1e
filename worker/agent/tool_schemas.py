"""Rewrites a tool's JSON schema into the part of that standard which all providers take.

A provider refuses the whole request for one schema that it dislikes. The rewritten schema accepts all that the
original did, and the tool still checks its own arguments.
"""

from collections.abc import Mapping
from typing import Any

Schema = dict[str, Any]
_CHOICES = ("oneOf", "anyOf")
_NOT_AT_TOP = (*_CHOICES, "allOf", "not", "enum", "const", "$ref")
# The keywords whose value is a group of named schemas, and those whose value is a schema or a list of them.
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs")
_INNER_SCHEMAS = (*_CHOICES, "allOf", "not", "items", "prefixItems", "additionalProperties")


def fitted_schema(schema: Mapping[str, Any]) -> Schema:
    """The schema as one plain object, which has no alternatives at its top."""
    mended = _mended(dict(schema))
    definitions = mended.get("$defs", {})
    properties, required = _arguments(mended, definitions)
    fitted = {key: value for key, value in mended.items() if key not in _NOT_AT_TOP}
    fitted |= {"type": "object", "properties": properties}
    if required:
        fitted["required"] = required

    forms = [", ".join(_arguments(choice, definitions)[1]) for choice in _choices_of(mended)]
    if all(forms) and len(set(forms)) > 1:
        rule = f"Give one of these sets of arguments: ({'), ('.join(dict.fromkeys(forms))})."
        fitted["description"] = f"{fitted.get('description', '')} {rule}".strip()
    return fitted


def _choices_of(schema: Schema) -> list[object]:
    return [choice for key in _CHOICES for choice in schema.get(key) or ()]


def _arguments(schema: object, definitions: Schema) -> tuple[Schema, list[str]]:
    """The properties that any form of an object has, and the names of those that all of its forms require."""
    if not isinstance(schema, dict):
        return {}, []
    parts = [_arguments(part, definitions) for part in schema.get("allOf") or ()]
    if "$ref" in schema:
        others = dict(definitions)  # a definition is followed once, since it may refer to itself
        definition = others.pop(str(schema["$ref"]).removeprefix("#/$defs/"), None)
        parts.append(_arguments(definition, others))
    choices = [_arguments(choice, definitions) for choice in _choices_of(schema)]

    variants: dict[str, list[object]] = {}
    for properties, _ in choices:
        for name, variant in properties.items():
            if variant not in variants.setdefault(name, []):
                variants[name].append(variant)
    merged = {name: _any_of(found) for name, found in variants.items()}
    required = []
    if choices:
        required = [name for name in choices[0][1] if all(name in names for _, names in choices)]
    for properties, names in [*parts, (schema.get("properties", {}), schema.get("required", []))]:
        merged |= properties
        required += names
    return merged, list(dict.fromkeys(required))


def _any_of(variants: list[object]) -> object:
    if len(variants) == 1:
        return variants[0]
    return {"anyOf": variants}


def _mended(schema: Any) -> Any:
    """A copy of a schema, or of a list of them, without the flaws that providers refuse at any depth."""
    if isinstance(schema, list):
        return [_mended(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    mended = _in_current_draft(schema)
    if mended.get("anyOf") and "type" in mended:  # Moonshot wants the type in each alternative
        shared: Schema = {key: mended.pop(key) for key in ("type", "items") if key in mended}
        mended["anyOf"] = [_with_type(choice, shared) for choice in mended["anyOf"]]
    if "array" in str(mended.get("type")):  # OpenAI and Google want `items`; a type may also be a list
        mended.setdefault("items", {})
    for key in mended.keys() & _NAMED_SCHEMAS:
        mended[key] = {name: _mended(inner) for name, inner in mended[key].items()}
    for key in mended.keys() & _INNER_SCHEMAS:
        mended[key] = _mended(mended[key])
    return mended


def _with_type(choice: object, shared: Schema) -> object:
    if isinstance(choice, dict) and "$ref" not in choice:
        return shared | choice
    return choice


def _in_current_draft(schema: Schema) -> Schema:
    """Respells what older drafts allowed, and leaves out the keywords whose values no draft allows."""
    current = dict(schema)
    if isinstance(current.get("definitions"), dict):
        current["$defs"] = current.pop("definitions") | (current.get("$defs") or {})
    if isinstance(current.get("$ref"), str):
        current["$ref"] = current["$ref"].replace("#/definitions/", "#/$defs/")
    if isinstance(current.get("items"), list):
        current["prefixItems"] = current.pop("items")
    kinds = dict.fromkeys(_NAMED_SCHEMAS, dict) | dict.fromkeys((*_CHOICES, "allOf", "required"), list)
    return {key: value for key, value in current.items() if isinstance(value, kinds.get(key, object))}
