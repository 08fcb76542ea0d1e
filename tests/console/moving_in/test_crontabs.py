"""Crontabs, read as cron reads them. Nothing here needs Redis."""

import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.moving_in.importers import crontab
from console.moving_in.importers.crontab_lines import split_input
from console.moving_in.importers.importing import import_text
from gateway_bridge.catalog import Catalog
from wakeline.common.errors import BadInput
from wakeline.config.home import Home
from wakeline.operations.context import Context
from wakeline.schedules import parse_zone


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    profile = Home(tmp_path_factory.mktemp("home")).profile("default")
    profile.config_file.write_text("timezone: Europe/Berlin\nsandbox: {runtime: host}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crontab, "user_name", lambda: "ada")
        patch.setattr(crontab, "_usual_path", lambda: "/usr/bin:/bin")
        yield Context(profile, Catalog())


def read(context, text, **options):
    return import_text(context, text, "tab", dry_run=True, **options)


def jobs(context, text, **options):
    return [applied.stored.job for applied in read(context, text, **options).applied]


def test_a_line_runs_as_under_cron(context):
    (job,) = jobs(context, "5 9 * * mon-fri  cd app && ./report.py --all # as the shell reads it")
    assert (job.command, job.name) == ("cd app && ./report.py --all # as the shell reads it", "report.py")
    assert (job.schedule.expr, job.tz, job.shell, job.cwd) == (
        "5 9 * * mon-fri",
        "Europe/Berlin",
        "/bin/sh",
        "~",
    )
    assert job.env == {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin", "LOGNAME": "ada"}
    assert (job.runtime, job.keep_children, job.overlap, job.catch_up) == ("host", True, "allow", "skip")
    assert (job.timeout, job.silent, job.deliver) == (30 * 86400, True, "local")


def test_a_variable_holds_for_the_lines_below_it(context):
    lines = [
        "@daily a",
        "SHELL = /bin/bash",
        "A=' x '",
        'B=""',
        "C=$A # kept",
        "HOME=/tmp",
        "CRON_TZ=Asia/Tokyo",
    ]
    lines += ["MAILTO=a@example.org, b@example.org", "@daily b", 'MAILTO=""', "CRON_TZ=", "@daily c"]
    first, second, third = jobs(context, "\n".join(lines))
    assert (first.shell, first.tz, "A" in first.env) == ("/bin/sh", "Europe/Berlin", False)
    assert (second.shell, second.cwd, second.tz) == ("/bin/bash", "/tmp", "Asia/Tokyo")
    assert [second.env[name] for name in "ABC"] == [" x ", "", "$A # kept"]
    assert (second.deliver, second.silent) == ("email:a@example.org,email:b@example.org", False)
    assert (third.deliver, third.silent, third.tz) == ("local", True, "Europe/Berlin")


@pytest.mark.parametrize(
    ("written", "command", "given"),
    [
        (r"date +\%F", "date +%F", None),
        (r"find . -exec rm {} \;", r"find . -exec rm {} \;", None),
        ("echo \\\\n \\", "echo \\n \\", None),
        (r"cat%one%100\%%", "cat", "one\n100%\n"),
        (r"cat \\%a\b", "cat \\", "a\\b\n"),
        ("cat%", "cat", ""),
    ],
)
def test_percent_signs(written, command, given):
    assert split_input(written) == (command, given)


def test_what_follows_a_percent_sign_reaches_the_command_as_its_input(context):
    (job,) = jobs(context, "SHELL=/bin/bash\n@daily [[ -n $BASH ]] && tr a-z A-Z # shout%it's $HOME%5\\% off")
    done = subprocess.run([job.shell, "-c", job.command], capture_output=True, text=True, check=True)
    assert done.stdout == "IT'S $HOME\n5% OFF\n"


@pytest.mark.parametrize(
    ("text", "form", "command"),
    [
        (
            "17 * * * * root cd / && run-parts /etc/cron.hourly",
            "system-crontab",
            "cd / && run-parts /etc/cron.hourly",
        ),
        ("@reboot\tdeploy\t/srv/bin/start", "system-crontab", "/srv/bin/start"),
        ("# m h dom mon dow user  command\n0 1 * * * ada tidy", "system-crontab", "tidy"),
        ("# m h  dom mon dow   command\n0 1 * * * mytool /srv/bin/x", "crontab", "mytool /srv/bin/x"),
        ("0 1 * * * php8.2 /srv/bin/x", "crontab", "php8.2 /srv/bin/x"),
        ("0 1 * * * backup --all", "crontab", "backup --all"),
        ("0 1 * * * mytool /data", "crontab", "mytool /data"),
        ("[ada@box ~]$ sudo crontab -u ada -l\n0 1 * * * a\n[ada@box ~]$ ", "crontab", "a"),
        ("\x1b[32mada@box\x1b[0m:~$ crontab -l\n\x1b[1m0 1 * * * a\x1b[0m", "crontab", "a"),
        ("```cron\n$ crontab -l\n-0 1 * * * a\n```", "crontab", "a"),
        ("\ufeff０　１　＊　＊　＊　echo ＊\r\n", "crontab", "echo ＊"),
        (
            "command: |\n  crontab - <<E\n  0 1 * * * a\n  E\nschedule: 1h",
            "wakeline",
            "crontab - <<E\n0 1 * * * a\nE\n",
        ),
    ],
)
def test_the_format_is_told_by_the_content(context, text, form, command):
    report = read(context, text)
    assert (report.format, report.applied[0].stored.job.command, report.failed) == (form, command, False)


def test_another_users_line_is_not_run_with_these_rights_unasked(context):
    report = read(context, "@daily ada a\n@daily www-data b")
    assert [applied.stored.state for applied in report.applied] == ["scheduled", "paused"]
    assert "ran as www-data" in report.applied[1].stored.paused_reason
    assert jobs(context, "@daily root b", form="crontab")[0].command == "root b"


def test_each_broken_line_is_named_and_stops_no_other(context):
    lines = [
        "61 * * * * a",
        "* * * *",
        "0 0 30 2 * a",
        "0 1 * * *",
        "0 0 1 * * * a",
        "@often a",
        "oops hunter2",
    ]
    report = read(context, "\n".join([*lines, "RANDOM_DELAY=5", "@daily fine"]))
    assert [applied.stored.job.command for applied in report.applied] == ["fine"]
    found = {problem.where: problem.message for problem in report.problems}
    causes = ["minute field", "fewer than five", "never comes", "no command", "more than five", "nickname"]
    for number, cause in enumerate(
        [*causes, "neither a job", "RANDOM_DELAY: not honoured, as the import"], 1
    ):
        assert cause in found[f"tab, line {number}"]
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@daily a\n" * 100_001, "over 100,000"),
        ("# only\n", "holds no jobs"),
        ("no crontab for ada", "neither"),
    ],
    ids=["huge", "comments", "prose"],
)
def test_what_is_no_crontab_is_refused_whole(context, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(context, text)


def test_a_title_does_not_make_it_yaml(context):
    report = read(context, "My crontab:\n0 1 * * * a")
    assert (len(report.applied), [problem.where for problem in report.problems]) == (1, ["tab, line 1"])


def test_ids_follow_from_the_line_and_twins_both_run(context):
    first, twin, other = (job.id for job in jobs(context, "0 1 * * * a\n0 1 * * * a\n0 2 * * * a"))
    assert len({first, twin, other}) == 3
    assert [job.id for job in jobs(context, "# moved\n0  2 * * *\ta\n0 1 * * * a")] == [other, first]


def test_tz_is_for_the_command_and_the_owner_is_told(context):
    report = read(context, "TZ=UTC\n0 9 * * * a")
    job = report.applied[0].stored.job
    assert (job.tz, job.env["TZ"], "--tz UTC" in report.problems[0].message) == ("Europe/Berlin", "UTC", True)
    assert read(context, "TZ=UTC\n0 9 * * * a", zone=parse_zone("UTC")).problems == []


def test_a_secret_variable_reaches_the_job_and_not_the_report(context):
    report = read(context, "API_TOKEN=hunter2hunter2\n@daily a")
    assert report.applied[0].stored.job.env["API_TOKEN"] == "hunter2hunter2"
    assert "hunter2" not in str(report.public())


_FIELD = st.one_of(
    st.sampled_from(["*", "*/5", "1", "1-5", "mon", "L"]), st.text("0123456789*/,-#?@~９", max_size=5)
)
_WORD = st.one_of(st.sampled_from(["root", "ada", "/bin/x", "%", "\\", "'", "a=b"]), st.text(max_size=8))
_LINE = st.one_of(
    st.tuples(st.lists(_FIELD, min_size=4, max_size=6), st.lists(_WORD, max_size=4)).map(
        lambda parts: " ".join([*parts[0], *parts[1]])
    ),
    st.tuples(st.sampled_from(["@daily ", "SHELL=", "HOME=", "CRON_TZ=", "MAILTO=", "TZ=", "-"]), _WORD).map(
        "".join
    ),
    st.text(max_size=30),
)


@given(st.lists(_LINE, max_size=6))
def test_any_line_is_a_job_or_a_problem(context, lines):
    text = "\n".join(["@daily first", *lines])
    report = read(context, text, form="crontab")
    read_lines = crontab.read_lines(text.replace("\r\n", "\n").replace("\r", "\n"))
    entries = sum(isinstance(line, crontab.CrontabLine) for line in read_lines)
    assert len(report.applied) + sum(problem.severity == "error" for problem in report.problems) == entries
    with suppress(BadInput):
        read(context, "\n".join(lines))


@given(st.text(st.characters(exclude_characters="\n\r\0\\", exclude_categories=["Cs"])))
def test_an_escaped_command_comes_back_as_it_was(command):
    assert split_input(command.replace("%", "\\%")) == (command, None)
