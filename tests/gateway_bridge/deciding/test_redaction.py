"""A secret stays masked through all that the bridge does to a text."""

import pytest

SECRET = "zq81abc_73kw"


@pytest.fixture(autouse=True)
def secret(rig):
    rig.profile.env_file.write_text(f"API_TOKEN={SECRET}")


@pytest.mark.parametrize(
    "text",
    [
        "zq81**abc**_73kw",
        "zq81`abc`_73kw",
        "zq81~~abc~~_73kw",
        "zq81abc\\_73kw",
        "zq81abc&#95;73kw",
        "zq81&#8203;abc_73kw",
        "zq81abc\\\x1b[m_73kw",
    ],
)
def test_markdown_that_would_show_a_secret_is_sent_plain_and_masked(rig, webhook, text):
    rig.create(deliver=webhook.target, silent=False, format="markdown")
    rig.result(f"**Key** {text}")
    assert [text.replace("\u200b", "") for text in webhook.texts()] == ["Key ***"]


def test_a_link_inside_a_secret_keeps_its_address(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, format="markdown")
    rig.result("zq81[abc](https://example.org/a)_73kw")
    assert webhook.texts() == ["***\nhttps://example.org/a"]


def test_markdown_with_a_whole_secret_keeps_its_formatting(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, format="markdown")
    rig.result(f"**Key** {SECRET}")
    assert webhook.texts() == ["**Key** ***"]


def test_a_secret_of_two_lines_is_masked_with_any_line_end(rig, webhook):
    rig.profile.env_file.write_text('API_TOKEN="zq81\nabc73"')
    rig.create(deliver=webhook.target, silent=False)
    rig.result("zq81\r\nabc73")
    assert webhook.texts() == ["***"]


def test_cutting_an_alert_leaves_no_end_of_a_secret(rig, webhook):
    rig.create(deliver=webhook.target)
    rig.result(code=1, stderr=SECRET + "." * 1195)
    assert "failed" in webhook.texts()[0] and "73kw" not in webhook.texts()[0]


def test_cutting_a_groups_line_leaves_no_start_of_a_secret(rig, webhook):
    for name in "abc":
        rig.create(id=name, deliver=webhook.target)
        rig.result(code=1, stderr="." * 165 + SECRET, job_id=name)
    rig.bridge(after=30)
    assert webhook.texts()[1].count("...***)") == 2


def test_a_record_shows_no_secret_that_is_escaped_or_parted(rig):
    rig.create(name=f"check {SECRET}")
    rig.result("zq81\x1b[31mabc\x1b[m_73kw", code=1, reason=f"refused {SECRET}", notes=(SECRET,))
    (record,) = (rig.profile.records / "job").iterdir()
    text = record.read_text()
    assert "- Reason: refused" in text and "zq81" not in text and "73kw" not in text
