import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import forked
from tests.support.waiting import until
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home
from wakeline.store import Store

PROGRAM = Path(sys.executable).with_name("wakeline")


class Deployment:
    def __init__(self, folder, program=PROGRAM):
        self.folder, self.program = folder, program
        self.user_home = folder / "user"
        self.user_home.mkdir()
        self.home = folder / "home"
        self.home.mkdir()
        self.env = {**os.environ, "HOME": str(self.user_home), "WAKELINE_HOME": str(self.home), "TZ": "UTC"}
        self.env.setdefault("DOCKER_CONFIG", str(Path.home() / ".docker"))
        self.configure("sandbox: {runtime: host}")
        self._log = folder / "services.log"
        self._processes = []
        self._store = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            self.stop(process)
        for name in ("beat", "worker", "bridge", "redis"):  # left by an `up` that the test killed
            if child := self.child(name):
                child.kill()
        print(self.log)

    def configure(self, text):
        (self.home / "config.yaml").write_text(text + "\n")

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def __call__(self, *args, code=0, input=None):
        argv = [str(self.program), *map(str, args)]
        if self.program == PROGRAM and forked.can_fork(self.env):
            done = forked.run(argv, self.env, self.user_home, input or "")
        else:
            options = {"capture_output": True, "text": True, "input": input or "", "timeout": 120}
            done = subprocess.run(argv, env=self.env, cwd=self.user_home, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code).stdout)

    def start(self, *args, program=None):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                [program or self.program, *args], env=self.env, cwd=self.user_home, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def up(self, *args, program=None):
        before = self.log.count("Wakeline is up")
        process = self.start(*(args if program else ["up"]), program=program)
        until(lambda: self.log.count("Wakeline is up") > before or process.poll() is not None, 280)
        assert process.poll() is None, self.log
        return process

    def stop(self, process):
        process.send_signal(signal.SIGCONT)
        process.terminate()
        try:
            return process.wait(90)
        finally:
            process.kill()

    def child(self, name):
        """The process that `up` started under this name."""
        with suppress(OSError, ValueError, psutil.Error):
            pid, born = (self.home / "state" / f"{name}.pid").read_text().split()
            process = psutil.Process(int(pid))
            if abs(process.create_time() - float(born)) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    @property
    def store(self):
        """For waiting on the store, which through the command would cost a process for each look."""
        self._store = self._store or Store(self.env.get("WAKELINE_REDIS_URL") or Home(self.home).redis_url())
        return self._store

    def runs(self, job_id=None, status=None):
        """Oldest first; none while Redis is away."""
        with suppress(StoreUnavailable):
            found = self.store.runs.newest("default", job_id, 100_000)[::-1]
            return [run for run in found if status in (None, run.status)]
        return []

    def services(self):
        with suppress(StoreUnavailable):
            return sorted(
                service.kind for service in self.store.services.alive() if service.state == "working"
            )
        return []

    def create(self, schedule, *flags, job_id="job"):
        return self.json("cron", "create", schedule, "--id", job_id, *flags)

    def run_once(self, *flags, job_id="job", code=0):
        self.create("every 1d", *flags, job_id=job_id)
        return self.json("cron", "run", job_id, "--wait", code=code)
