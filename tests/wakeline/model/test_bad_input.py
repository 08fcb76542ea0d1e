"""What is refused, and that the error names the field and the fix."""

from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_bridge.catalog import Catalog
from wakeline.common.errors import BadInput
from wakeline.config.home import Home
from wakeline.config.settings import read_settings
from wakeline.model.entries import build_job, read_entry
from wakeline.model.jobs import Job, load_job
from wakeline.operations.checks import unmet_needs
from wakeline.operations.context import Context
from wakeline.runtime.broker import broker_url

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def build(**fields):
    return build_job(read_entry({"schedule": "1h", "command": "true", **fields}), ZoneInfo("UTC"), NOW)


@pytest.fixture
def context(tmp_path):
    home = Home(tmp_path / "home")
    home.make_folders()
    return Context(home.profile("default"), Catalog())


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"comand": "x"}, "comand: there is no such field. Did you mean 'command'?"),
        ({"until": {"max_fire": 1}}, "until.max_fire: there is no such field. Did you mean 'max_fires'?"),
        ({"schedule": None}, "schedule: it is missing"),
        ({"schedule": "* */15 * * * *"}, "schedule: "),
        ({"tz": "Europe/Berln"}, "tz: "),
        ({"kind": "shel"}, "kind: 'shel' is not a kind of job. Did you mean 'shell'?"),
        ({"command": None}, "command: the job has nothing to run"),
        ({"command": " "}, "command: a shell job needs it"),
        ({"command": []}, "command: a shell job needs it"),
        ({"command": "a\0b"}, "command: it holds a NUL"),
        ({"command": "x" * 100_001}, "command: it is over 100,000 bytes"),
        ({"command": {"a": 1}}, "command: {'a': 1} cannot be used"),
        ({"script": "x.sh"}, "script: a shell job does not use it"),
        ({"id": "../up"}, "id: '../up' is not an id"),
        ({"name": "a\nb"}, "name: 'a\\nb' is not a name"),
        ({"timeout": "soon"}, "timeout: "),
        ({"timeout": 0}, "timeout: 0 cannot be used. It should be greater than or equal to 0.1."),
        ({"retries": True}, "retries: true is not a number"),
        ({"retries": 101}, "retries: 101 cannot be used. It should be less than or equal to 100."),
        ({"repeat": 0}, "repeat: 0 cannot be used"),
        ({"overlap": "wait"}, "overlap: 'wait' cannot be used. It should be 'skip', 'queue' or 'allow'."),
        ({"silent": "maybe"}, "silent: 'maybe' cannot be used"),
        ({"memory": "lots"}, "memory: 'lots' is not a size"),
        ({"memory": 512}, "memory: 512 bytes is too little. Give 6m or more"),
        ({"cpus": "nan"}, "cpus: "),
        ({"dedup": "sometimes"}, "dedup: 'sometimes' is not a rule"),
        ({"quiet_hours": "25:00-08:00"}, "quiet_hours: "),
        ({"env": {"A-B": "1"}}, "env.A-B: 'A-B' is not a variable's name"),
        (
            {"env_allowlist": ["WAKELINE_REDIS_URL"]},
            "env_allowlist.0: WAKELINE_REDIS_URL belongs to Wakeline",
        ),
        ({"deliver": "https://example.org/x"}, "deliver: 'https://example.org/x' is a bare URL"),
        ({"deliver": "local:x"}, "deliver: 'local:x' is not a target"),
        ({"until": "someday"}, "until.expires: "),
        ({"Timeout": 1, "timeout": 2}, "timeout: it is given twice"),
    ],
)
def test_a_bad_field_is_named(fields, error):
    with pytest.raises(BadInput) as caught:
        build(**fields)
    assert str(caught.value).startswith(error)
    assert caught.value.fix


def test_fields_are_read_as_people_type_them():
    typed = {
        "Catch-Up": " ALL ",
        "TIMEOUT": "1m30s",
        "retries": "2",
        "silent": "No",
        "env": {"N": 1, "B": True},
    }
    job = build(**typed, env_allowlist="A, B", network="false", memory="1.5 GB", deliver=["Local", "local"])
    assert (job.catch_up, job.timeout, job.retries, job.silent) == ("all", 90, 2, False)
    assert (job.env, job.env_allowlist) == ({"N": "1", "B": "true"}, ("A", "B"))
    assert (job.network, job.memory, job.deliver) == ("none", 3 * 2**29, "local")


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner))


@settings(max_examples=600)
@given(st.dictionaries(st.sampled_from(list(Job.model_fields)), values, max_size=2))
def test_any_value_is_refused_cleanly_or_stored_without_loss(fields):
    with suppress(BadInput):
        job = build(**fields)
        assert load_job(job.stored()) == job


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"cwd": "/etc"}, "cwd: .* is outside the allowed folders. Add it to `sandbox.allowed_dirs`"),
        ({"cwd": "../" * 20 + "etc"}, "cwd: .* is outside"),
        ({"cwd": "link"}, "cwd: .* is outside"),
        ({"cwd": "../state"}, "cwd: .* is Wakeline's own data"),
        ({"cwd": "absent"}, "cwd: .* is not a folder"),
        ({"mounts": ["../.env"]}, "mounts: .* is Wakeline's own data"),
        ({"mounts": ["/etc:/data"]}, "mounts: .* is outside"),
        ({"mounts": [".:data"]}, "mounts: '.:data' is not a mount"),
        ({"command": None, "script": "absent.sh"}, "script: .* is not a file"),
        ({"command": None, "script": "plain.txt"}, "script: .* has no run bit"),
        (
            {"runtime": "host"},
            "runtime: this machine does not allow host jobs. Set `sandbox.allow_host: true`",
        ),
        ({"keep_children": True}, "keep_children: nothing outlives a run in a container"),
        ({"deliver": "webhok:http://x"}, "deliver: there is no platform 'webhok'. Did you mean 'webhook'"),
        ({"deliver": "webhook:ftp://x"}, "deliver: .* is not a web address"),
        ({"deliver": "webhook:${HOOK}"}, "deliver: the webhook's URL needs HOOK"),
        ({"deliver": "all"}, "deliver: `all` means every home channel, and there is none"),
    ],
)
def test_what_cannot_work_here_is_named(context, fields, error):
    (context.profile.workspace / "link").symlink_to("/etc")
    (context.profile.scripts / "plain.txt").write_text("echo")
    with pytest.raises(BadInput, match=error):
        raise unmet_needs(context, build(**fields))[0]


@pytest.mark.parametrize("wall", [{"memory": "1g"}, {"network": "none"}, {"image": "debian"}])
def test_a_host_job_is_not_run_without_the_walls_that_it_asks_for(context, wall):
    context.profile.config_file.write_text("sandbox: {runtime: host}")
    with pytest.raises(BadInput, match="only a container has it"):
        unmet_needs(context, build(**wall))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("sandbx: {runtime: host}", "sandbx: there is no such setting. Did you mean 'sandbox'"),
        ("sandbox: {runtim: host}", "sandbox.runtim: there is no such field. Did you mean 'runtime'"),
        ("sandbox: host", "sandbox: 'host' cannot be used"),
        ("timezone: Mars/Olympus", "timezone: "),
        ("- a", "is not a group of settings"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, error):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(BadInput, match=rf"config\.yaml.* {error}"):
        read_settings(tmp_path / "config.yaml")


def test_a_broken_edit_leaves_the_last_good_settings_in_force(context):
    profile = context.profile
    for text, runtime in (
        ("{runtime: host}", "host"),
        ("{runtime: [", "host"),
        ("{runtime: container}", "container"),
    ):
        profile.config_file.write_text(f"sandbox: {text}")
        assert profile.sandbox.runtime == runtime


@pytest.mark.parametrize(
    ("redis", "kombu"),
    [
        ("redis://:p%40w@host:1/2", "redis://:p%40w@host:1/2"),
        ("redis://host?db=3&password=p%40w", "redis://:p%40w@host/3"),
        ("rediss://host/0", "rediss://host/0?ssl_cert_reqs=required"),
        ("unix://:pw@/run/r.sock?db=1", "redis+socket://:pw@/run/r.sock?virtual_host=1"),
    ],
)
def test_celery_gets_the_same_redis(redis, kombu):
    assert broker_url(redis) == kombu
