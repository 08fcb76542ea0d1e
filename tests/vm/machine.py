"""Wakeline in a guest, started in one of the ways that the README gives, and driven through its API."""

from urllib.parse import urlsplit

import httpx2

from tests.vm.guest import OUTSIDE, PATIENCE, Guest, eventually

_DOCKER_UNITS = ("docker.service", "docker.socket", "containerd.service")


class Machine:
    """`way` is `docker` or `podman` for deploy/up on that engine, or `compose`."""

    def __init__(self, way, webhook, model):
        self.way, self.webhook, self.model = way, webhook, model
        self.guest = Guest(
            way,
            outside_ports=[urlsplit(url).port for url in (webhook.base, model.url)],
            masked_units=_DOCKER_UNITS if way == "podman" else (),
        )
        self._terminal = self._token = None

    def start(self):
        """Does what a new user does, up to and with `wakeline setup`."""
        self.guest.boot()
        if self.way == "compose":
            built = self.guest.run("docker compose --progress plain up -d 2>&1")
            (self.guest.logs / "compose-up.log").write_text(built)
            self.guest.run('mkdir -p ~/.local/bin && ln -s "$PWD/deploy/wakeline" ~/.local/bin/')
        else:
            if self.way == "podman":
                self.guest.run("sudo rm /usr/sbin/dockerd")  # or Wakeline would wait for Docker to start
                self.guest.run("systemctl --user enable --now podman.socket")
            self._terminal = self.guest.start_in_terminal("deploy/up", self.guest.logs / "up.log")
        eventually(self._is_healthy, "the dashboard answers")
        self._token = self.guest.run("wakeline dashboard --token").strip()
        self.wait_until_working()
        answers = ["custom", self.model.url, "", "small", "webhook", f"{self.webhook.base}/hook", ""]
        self.guest.run("wakeline setup", input="\n".join(answers).replace("127.0.0.1", OUTSIDE))

    def keep_running(self):
        """Ends the `deploy/up` in the terminal, and installs the service in its place. Compose needs none."""
        if self._terminal:
            terminal, self._terminal = self._terminal, None
            terminal.stdin.write(b"\x03")
            terminal.stdin.flush()
            assert terminal.wait(PATIENCE) == 0
            self.guest.run("wakeline service install")
        self.wait_until_working()

    def wait_until_working(self):
        eventually(self._is_healthy, "the dashboard answers")

        def kinds_that_work():
            services = self.api("GET", "/status")["services"]
            return {service["kind"] for service in services if service["state"] == "working"}

        eventually(lambda: kinds_that_work() >= {"beat", "worker", "bridge"}, "all services work")

    def save_logs(self):
        if self.guest.is_on:
            journal = self.guest.run("sudo journalctl --output short-precise", check=False)
            (self.guest.logs / "journal.log").write_text(journal)
            if self.way == "compose":
                printed = self.guest.run("docker compose logs --timestamps", check=False)
                (self.guest.logs / "compose.log").write_text(printed)

    def api(self, method, path, body=None):
        answer = self._request(method, f"/api/v1{path}", body)
        assert answer.is_success, answer.text
        return answer.json()

    def create(self, job, schedule="manual", **fields):
        self.api("POST", "/jobs", {"id": job, "schedule": schedule, **fields})

    def start_run(self, job):
        return self.api("POST", f"/jobs/{job}/run")["id"]

    def ended(self, run):
        """Waits for the end of the run with this id, and returns the run."""

        def if_ended():
            found = self.api("GET", f"/runs/{run}")
            return found["status"] not in ("queued", "running") and found

        return eventually(if_ended, f"run {run} ends")

    def runs(self, job):
        """All runs of the job, oldest first."""
        return sorted(self.api("GET", f"/runs?job={job}&limit=1000"), key=lambda run: run["scheduled_at"])

    def message_about(self, run):
        """Waits until the chat has been told of the run with this id, and returns the text."""

        def text():
            for post in self.webhook.posts:
                members = post.body.get("runs") or [post.body]
                if any(member["run_id"] == run for member in members):
                    return post.body["text"]
            return None

        return eventually(text, f"the chat hears of run {run}")

    def _is_healthy(self):
        if self._terminal:
            assert self._terminal.poll() is None, (self.guest.logs / "up.log").read_text()
        try:
            return self._request("GET", "/healthz").is_success
        except httpx2.TransportError:
            return False

    def _request(self, method, path, body=None):
        transport = httpx2.HTTPTransport(uds=self.guest.dashboard_socket)
        headers = {"Authorization": f"Bearer {self._token}"}
        with httpx2.Client(transport=transport, headers=headers, timeout=PATIENCE) as client:
            return client.request(method, f"http://127.0.0.1:8750{path}", json=body)
