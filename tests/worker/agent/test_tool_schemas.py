"""Tools' schemas are rewritten so that every provider takes them."""

from copy import deepcopy

import pytest

from worker.agent.tool_schemas import fitted_schema

TEXT = {"type": "string"}


def test_a_plain_schema_stays_as_it_is():
    schema = {"type": "object", "properties": {"items": TEXT, "required": TEXT}, "required": ["items"]}
    assert fitted_schema(schema) == schema


def test_alternatives_at_the_top_become_one_object_that_says_what_they_were():
    schema = {
        "oneOf": [
            {"properties": {"do": {"const": "get"}, "id": TEXT}, "required": ["do", "id"]},
            {"properties": {"do": {"const": "find"}, "words": TEXT}, "required": ["do", "words"]},
        ]
    }
    given = deepcopy(schema)
    assert fitted_schema(schema) == {
        "type": "object",
        "properties": {"do": {"anyOf": [{"const": "get"}, {"const": "find"}]}, "id": TEXT, "words": TEXT},
        "required": ["do"],
        "description": "Give one of these sets of arguments: (do, id), (do, words).",
    }
    assert schema == given


def test_all_parts_and_references_at_the_top_are_merged():
    node = {"allOf": [{"$ref": "#/$defs/Node"}, {"properties": {"a": TEXT}, "required": ["a"]}]}
    fitted = fitted_schema({"$ref": "#/$defs/Node", "$defs": {"Node": node}, "properties": {"b": TEXT}})
    assert (list(fitted["properties"]), fitted["required"], "$ref" in fitted) == (["a", "b"], ["a"], False)


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ({"type": ["array", "null"]}, {"type": ["array", "null"], "items": {}}),
        ({"type": "array", "items": [TEXT]}, {"type": "array", "prefixItems": [TEXT], "items": {}}),
        ({"type": "string", "required": True}, TEXT),
        ({"type": "object", "properties": None}, {"type": "object"}),
        ({"type": "string", "anyOf": [{"const": "a"}]}, {"anyOf": [{"type": "string", "const": "a"}]}),
        ({"default": {"type": "array"}}, {"default": {"type": "array"}}),
        (True, True),
    ],
)
def test_flaws_below_the_top_are_mended(given, fitted):
    assert fitted_schema({"properties": {"x": given}})["properties"]["x"] == fitted
