"""Which existing containers, volumes and users a job, and an agent, may ask for."""

import pytest

from wakeline.access.folders import placement_for
from wakeline.common.errors import BadInput
from wakeline.model.runs import Result
from wakeline.operations.grants import Grant
from wakeline.operations.jobs import create_job
from wakeline.store.keys import key
from wakeline.store.outage_names import container_outage

ALLOWING = "container, allow_exec: [db, 'shop/*'], allowed_volumes: ['shop_*']"


@pytest.fixture(autouse=True)
def _settings(rig):
    rig.configure("model: {default: m, base_url: 'http://127.0.0.1:1/v1'}", runtime=ALLOWING)


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"container": "db2"}, "sandbox.allow_exec"),
        ({"container": "a b"}, "is not a container"),
        ({"container": "db", "image": "debian"}, "image: it does not apply"),
        ({"container": "db", "network": "none"}, "network: it does not apply"),
        ({"container": "db", "runtime": "host"}, "runtime: it does not apply"),
        ({"container": "db", "command": "date > $WAKELINE_ATTACHMENTS/a"}, "command: .* has no"),
        ({"container": "db", "cwd": "data"}, "its full path"),
        ({"container": "db", "prompt": "Look around."}, "a prompt job does not use it"),
        ({"mounts": ["volume:other:/data"]}, "sandbox.allowed_volumes"),
        ({"mounts": ["volume:shop_db"]}, "volume:NAME:TARGET"),
        ({"user": "root"}, "sandbox.allow_root"),
        ({"user": "00:5"}, "sandbox.allow_root"),
        ({"user": "postgres"}, "Give its ids"),
    ],
)
def test_refusals(rig, fields, refusal):
    with pytest.raises(BadInput, match=refusal):
        rig.create(**fields)


def test_a_home_whose_jobs_run_on_the_host_can_enter_a_container(rig):
    rig.configure(runtime="host, allow_exec: db")
    job = rig.create(container="db", cwd="/var/lib/postgresql", user="postgres").job
    assert placement_for(job, rig.profile).runtime == "container"


def test_a_volume_is_read_only_unless_it_says_otherwise(rig):
    job = rig.create(mounts=["volume:shop_a:/a", "volume:shop_b:/b:rw"], user=999).job
    placement = placement_for(job, rig.profile)
    assert ([volume.read_only for volume in placement.volumes], placement.user) == ([True, False], (999, 999))


def test_a_folder_called_volume_is_still_a_folder(rig):
    (rig.profile.workspace / "volume").mkdir()
    job = rig.create(mounts=["volume:/data", "volume:rw", "volume"]).job
    assert len(placement_for(job, rig.profile).mounts) == 3


def made_by_agent(rig, **fields):
    grant = Grant(rig.context, rig.job("maker").job)
    entry = grant.inherit({"schedule": "every 1h", "command": "true", **fields}, "shell")
    return create_job(rig.context, entry, check=grant.check).job


def test_an_agent_enters_only_a_container_that_it_was_granted(rig):
    maker = rig.create(id="maker", prompt="Plan.", memory="1g", cwd="/tmp").job
    owners = rig.create(container="db").job
    assert not Grant(rig.context, maker).covers(owners)
    with pytest.raises(BadInput, match=r"agent\.allow\.containers"):
        made_by_agent(rig, container="db")
    rig.configure("agent: {allow: {containers: [db]}}", runtime=ALLOWING)
    assert made_by_agent(rig, container="db").cwd is None
    with pytest.raises(BadInput, match=r"agent\.allow\.containers"):
        made_by_agent(rig, container="shop/web")


@pytest.mark.parametrize("fields", [{"mounts": ["volume:shop_db:/data"]}, {"user": "999"}])
def test_an_agent_gives_no_volume_or_user_that_it_lacks(rig, fields):
    rig.create(id="maker", prompt="Plan.")
    with pytest.raises(BadInput, match="more than this run of the agent may give"):
        made_by_agent(rig, **fields)


def test_the_auditor_reports_a_run_that_waits_for_its_container_until_it_starts(rig):
    rig.create("every 1d", container="db")
    rig.tick(after=86400)
    outage = container_outage("db")
    run = rig.claim()
    token = rig.redis.hget(key("run", "default", run.id), "token")
    assert rig.store.outages.wait_out(
        run, token, Result(status="failed", reason="It has exited.", outage=outage)
    )
    rig.heartbeats()
    assert rig.runs()[0].waiting_for == "container"
    assert ["container db on" in finding.cause.text for finding in rig.findings()] == [True]
    rig.store.outages.end(outage)
    rig.tick(after=6)
    rig.claim()
    assert rig.findings() == []
