"""The reference pages of job fields and settings, and the descriptions that they are made from."""

from pathlib import Path

import pytest

from console.reference import fields, settings
from wakeline.config.settings import NOT_SETTINGS, Settings
from wakeline.model.jobs import JOB_FIELDS, UNTIL_FIELDS, Job, Until

PAGES = Path(__file__).parents[3] / "docs" / "reference"


@pytest.mark.parametrize(("name", "module"), [("fields.md", fields), ("settings.md", settings)])
def test_the_page_is_current(name, module):
    assert (PAGES / name).read_text() == module.page(), "Run `python -m console.reference`."


@pytest.mark.parametrize(("model", "described"), [(Job, JOB_FIELDS), (Until, UNTIL_FIELDS)])
def test_each_job_field_has_a_description(model, described):
    assert {name for name, field in described.items() if field.description} == model.model_fields.keys()


def test_each_setting_has_a_description():
    found = {name: field for name, field in Settings.model_fields.items() if name not in NOT_SETTINGS}
    for name, field in list(found.items()):
        found.update(settings.settings_under(name, field))
    assert {"agent.allow.host", "model.price.input", "mcp_servers.NAME.tools.include"} <= found.keys()
    assert [name for name, field in found.items() if not field.description] == []
