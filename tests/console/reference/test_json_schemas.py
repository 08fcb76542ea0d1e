"""The JSON Schemas must accept what the manual tells users to write, and find their mistakes."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

from console.reference.json_schemas import SCHEMAS
from tests.support.paths import ROOT
from wakeline.config.settings import Settings
from wakeline.operations.jobs import export_jobs


@pytest.fixture(scope="module")
def validators():
    return {name: Draft7Validator(schema()) for name, schema in SCHEMAS.items()}


def errors(validator, text):
    return [error.message for error in validator.iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_file_is_current_and_valid(validators, name):
    published = json.loads((ROOT / f"docs/reference/{name}.schema.json").read_text())
    assert published == validators[name].schema, "Run `python -m console.reference`."
    Draft7Validator.check_schema(published)


def test_every_example_in_the_manual_passes(validators):
    checked = {"jobs": 0, "settings": 0}
    for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for text in re.findall(r"^```yaml\n(.+?)^```", path.read_text(), re.S | re.M):
            keys = set(re.findall(r"^(?:- )?(\w+):", text, re.M))
            if keys & {"jobs", "schedule"} or re.search(r"^  schedule:", text, re.M):
                name = "jobs"
            elif keys and keys <= Settings.model_fields.keys():
                name = "settings"
            else:
                continue
            checked[name] += 1
            assert errors(validators[name], text) == [], (path, text)
    assert min(checked.values()) > 5
    first_settings = (ROOT / "console/up/config.yaml").read_text().replace("$runtime", "host")
    assert errors(validators["settings"], first_settings) == []
    assert errors(validators["settings"], "mcp_servers: {a: {type: stdio, command: a}}") == []


def test_an_export_passes(rig, validators):
    rig.create(until="in 30d", memory="1g", runtime="container", tags="a", env={"A": 1}, quiet_hours="1-2")
    assert errors(validators["jobs"], json.dumps(export_jobs(rig.context))) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jobs", "jobs: [{schedule: every 1h, comand: df}]"),
        ("jobs", "[{command: df}]"),
        ("jobs", "{schedule: every 1h, command: df, overlap: wait}"),
        ("jobs", "{schedule: every 1h, command: df, retries: 101}"),
        ("jobs", "job: []"),
        ("settings", "worker: {concurency: 2}"),
        ("settings", "sandbox: {runtime: docker}"),
        ("settings", "backups: {keep: 0}"),
    ],
)
def test_a_mistake_is_found(validators, name, text):
    assert errors(validators[name], text)
