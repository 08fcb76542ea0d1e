import httpx2

from tests.support.waiting import until


def test_the_port_of_hooks_serves_hooks_and_pings_alone(wakeline):
    wakeline.env["WAKELINE_HOOKS_PORT"] = "0"
    wakeline.up()
    wakeline.create("hook", "--command", 'cat "$WAKELINE_PAYLOAD"')
    wakeline.create("ping", "--expect-every", "1h", job_id="nas")
    hook = wakeline.json("cron", "hook", "job")
    base = hook["url"].removesuffix(hook["path"])
    token = wakeline("dashboard", "--token").stdout.strip()
    with httpx2.Client(trust_env=False, timeout=60, headers={"Authorization": f"Bearer {token}"}) as client:
        assert client.post(hook["url"], content="hello").status_code == 202
        assert client.head(wakeline("cron", "hook", "nas").stdout.strip()).status_code == 200
        for path in ("/", "/login", "/healthz", "/metrics", "/api/v1/jobs"):
            assert client.get(base + path).status_code == 404
    (run,) = until(lambda: wakeline.runs("job", "succeeded"))
    assert run.stdout == "hello"
    assert wakeline.runs("nas", "succeeded")
