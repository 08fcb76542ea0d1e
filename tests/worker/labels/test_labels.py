"""Jobs from the labels of real containers."""

from contextlib import closing

import pytest

from gateway_bridge.catalog import Catalog
from tests.support import images
from tests.support.neighbours import Neighbours
from wakeline.common.errors import BadInput, WakelineError
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.jobs import remove_job, set_paused
from wakeline.schedules import parse_zone
from worker.labels.entries import labelled_jobs
from worker.labels.job_sync import LabelJobs
from worker.sandbox.engine import Engine

DUMP = {"wakeline.job.dump.schedule": "0 3 * * *", "wakeline.job.dump.command": "pg_dump"}
OFELIA = {"ofelia.job-exec.tidy.schedule": "0 30 4 * * *", "ofelia.job-exec.tidy.command": "rm '/tmp/a b'"}


class Labels:
    def __init__(self, rig, neighbours, engine):
        self.rig, self.neighbours, self.prefix = rig, neighbours, neighbours.prefix
        self.sync = LabelJobs(rig.home, Catalog(), rig.store, engine, lambda: rig.now.timestamp())
        self.allow(f"{self.prefix}/*")

    def allow(self, pattern, labels="true"):
        self.rig.profile.config_file.write_text(f"sandbox: {{labels: {labels}, allow_exec: ['{pattern}']}}")

    def create(self, labels, **options):
        """A container of the service `db`. It need not run to have its jobs."""
        return self.neighbours.create(labels=self.neighbours.service_labels("db") | labels, **options)

    def jobs(self, after=0):
        self.rig.wait(after)
        self.sync.look()
        return {stored.job.name: stored for stored in self.rig.store.jobs.all("default")}

    def troubles(self):
        return " ".join(trouble for trouble in self.sync.troubles if self.prefix in trouble)


@pytest.fixture
def labels(rig):
    with Neighbours() as neighbours, closing(Engine()) as engine:
        yield Labels(rig, neighbours, engine)


def test_a_job_comes_with_its_container_outlasts_its_replacement_and_goes_with_it(labels, rig):
    old = labels.create(DUMP)
    job = labels.jobs()["dump"].job
    assert (job.id, job.container) == (f"{labels.prefix}.db.dump", f"{labels.prefix}/db")
    set_paused(rig.context, "dump", True)
    labels.neighbours.docker("rm", old)
    assert labels.jobs().keys() == labels.jobs(after=20).keys() == {"dump"}
    new = labels.create(DUMP | {"wakeline.job.dump.retries": "2"})
    stored = labels.jobs(after=5)["dump"]
    assert (stored.state, stored.job.retries) == ("paused", 2)
    labels.neighbours.docker("rm", new)
    assert labels.jobs(after=20).keys() == {"dump"}
    assert labels.jobs(after=30) == {}


def test_only_its_labels_and_the_settings_remove_a_job(labels, rig):
    labels.create(DUMP)
    labels.jobs()
    with pytest.raises(WakelineError, match="comes from the labels of container"):
        remove_job(rig.context, "dump")
    rig.profile.job_files[0].write_text('{"jobs": []}')
    apply_job_files(rig.context)
    assert len(rig.store.jobs.all("default")) == 1
    labels.allow(f"{labels.prefix}/*", labels="false")
    assert labels.jobs() == {}


def test_a_container_that_is_not_allowed_has_no_jobs_and_status_says_so(labels):
    labels.allow(f"{labels.prefix}/web")
    labels.create(DUMP)
    assert labels.jobs() == {}
    assert f"Add {labels.prefix}/db to `sandbox.allow_exec`" in labels.troubles()


def test_a_broken_label_keeps_the_last_good_job_and_is_told_once(labels, rig):
    old = labels.create(DUMP)
    good = labels.jobs()
    labels.neighbours.docker("rm", old)
    labels.create(DUMP | {"wakeline.job.dump.timout": "1h"})
    assert labels.jobs(after=100) == labels.jobs(after=100) == good
    assert "Did you mean 'timeout'" in labels.troubles()
    assert rig.store.events.count() == 1


def test_a_label_does_not_take_over_the_owners_job(labels, rig):
    mine = rig.create(id=f"{labels.prefix}.db.dump", text="mine")
    labels.create(DUMP)
    assert [stored.job for stored in labels.jobs().values()] == [mine.job]
    assert "another job has the id" in labels.troubles()


def test_replicas_and_one_off_containers_add_no_job(labels):
    labels.create(DUMP), labels.create(DUMP)
    labels.create(OFELIA | {"ofelia.enabled": "true", "com.docker.compose.oneoff": "True"})
    assert (labels.jobs().keys(), labels.troubles()) == ({"dump"}, "")


def test_ofelias_labels_need_its_switch(labels):
    off = labels.create(OFELIA)
    assert labels.jobs() == {} and "ofelia.enabled=true" in labels.troubles()
    labels.neighbours.docker("rm", off)
    labels.create(OFELIA | {"ofelia.enabled": "true"})
    job = labels.jobs()["tidy"].job
    assert (job.schedule.expr, job.command, job.user) == ("30 4 * * *", ("rm", "/tmp/a b"), "root")


@pytest.mark.slow
def test_the_labels_that_an_image_brought_count_for_nothing(labels):
    brought = DUMP | labels.neighbours.service_labels("web")
    with images.built("true", *(f'LABEL {name}="{value}"' for name, value in brought.items())) as image:
        own = {label.replace("dump", "own"): value for label, value in DUMP.items()}
        impostor = labels.neighbours.create(image=image, labels=own)
        assert labels.jobs() == {}
        labels.allow(impostor)
        assert labels.jobs().keys() == {"own"}
        labels.neighbours.docker("rm", impostor)


def entry_of(labels):
    (job,) = labelled_jobs(labels, []).values()
    return job.entry("db", parse_zone("UTC"), [])


@pytest.mark.parametrize(
    "field", ["container", "runtime", "mounts", "env_allowlist", "deliver", "prompt", "id"]
)
def test_labels_cannot_set_other_fields(field):
    with pytest.raises(BadInput, match=f"{field}: labels cannot set it"):
        entry_of(DUMP | {f"wakeline.job.dump.{field}": "x"})


@pytest.mark.parametrize("schedule", ["file /tmp/x", "command true", "@reboot"])
def test_labels_give_only_a_time(schedule):
    with pytest.raises(BadInput, match="only a time"):
        entry_of(DUMP | {"wakeline.job.dump.schedule": schedule})


def test_an_ofelia_label_cannot_name_another_container():
    with pytest.raises(BadInput, match="only in its own container"):
        entry_of(OFELIA | {"ofelia.job-exec.tidy.container": "web"})


def test_ofelias_options_are_kept_and_wakelines_labels_add_to_them():
    more = {"ofelia.job-exec.tidy.environment": '["A=1", "B=x y"]', "ofelia.job-exec.tidy.no-overlap": "true"}
    entry = entry_of(OFELIA | more | {"wakeline.job.tidy.timeout": "1h"})
    assert entry["command"] == ["env", "A=1", "B=x y", "rm", "/tmp/a b"]
    assert (entry["overlap"], entry["timeout"]) == ("skip", "1h")


@pytest.mark.parametrize(
    "label", ["wakeline.jobs.a.command", "wakeline.job.command", "ofelia.job-run.a.image"]
)
def test_a_label_that_belongs_to_no_job_is_an_error(label):
    errors = []
    assert labelled_jobs({label: "x", "traefik.enable": "true"}, errors) == {}
    assert len(errors) == 1
