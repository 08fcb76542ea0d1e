"""Files as people type them are read as they were meant, or refused with the cause."""

import pytest

from tests.support.moving import alone, command
from tests.support.paths import TESTS
from wakeline.config.settings import read_settings

TYPED = TESTS / "cases" / "typed"


@pytest.fixture
def imported(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    return lambda path, code=0: command("cron", "import", path, "--dry-run", "--json", code=code)


@pytest.mark.parametrize(
    ("name", "expr", "line"),
    [("quoted", "0 4 * * *", "/bin/true"), ("latin1-comment", "15 3 * * *", "echo a")],
)
def test_a_crontab_is_read_as_meant(imported, name, expr, line):
    (job,) = imported(TYPED / f"crontab-{name}.txt")["jobs"]
    assert (job["schedule"]["expr"], job["command"]) == (expr, line)


@pytest.mark.parametrize("times", ["0 0 9 * * MON", "0 0 9 * * 1-5", "0 9 * * * 2027", '"0 0 9 * * mon,fri"'])
def test_six_time_fields_are_refused(imported, tmp_path, times):
    (tmp_path / "tab").write_text(f"{times} echo weekly\n0 1 * * * 7z a\n")
    report = imported(tmp_path / "tab", code=1)
    assert [job["command"] for job in report["jobs"]] == ["7z a"]
    assert "more than five time fields" in report["problems"][-1]["message"]


def test_a_jobs_timezone_leads_to_tz(imported):
    assert (
        "Did you mean 'tz'?" in imported(TYPED / "job-timezone-field.yaml", code=1)["problems"][0]["message"]
    )


def test_a_blank_setting_is_not_set_unless_blank_has_a_meaning(tmp_path):
    assert read_settings(TYPED / "config-empty-timezone.yaml").timezone is None
    (tmp_path / "c").write_text("Agent: {toolsets: '', max-requests: ''}\ndelivery: {quiet_hours: ' '}")
    settings = read_settings(tmp_path / "c")
    assert (settings.agent.toolsets, settings.agent.max_requests, settings.delivery.quiet_hours) == (
        (),
        50,
        None,
    )


def test_a_point_in_a_number_of_tokens_groups_thousands():
    settings = read_settings(TYPED / "config-dot-thousands.yaml")
    (caution,) = settings.cautions
    assert settings.budget.daily_tokens == 150_000 and "150.000 is read as 150000" in caution
