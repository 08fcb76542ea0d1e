"""The contract with `requests`: each of its calls goes through `Session.send`, where we can see the response."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from gateway_bridge.platform_kit.requests_compat import observing_responses


def post_with_function(url):
    return requests.post(url, json={}, timeout=60)


def post_with_request(url):
    return requests.request("POST", url, json={}, timeout=60)


def post_with_session(url):
    with requests.Session() as session:
        return session.post(url, json={}, timeout=60)


@pytest.mark.parametrize("post", [post_with_function, post_with_request, post_with_session])
def test_the_observer_sees_the_response_that_the_caller_gets(webhook, post):
    webhook.answer = lambda _: (429, {"Retry-After": "7"})
    seen = []
    with observing_responses(seen.append):
        response = post(webhook.base)
    assert seen == [response]
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")


def test_a_request_after_the_block_is_not_observed(webhook):
    seen = []
    with observing_responses(seen.append):
        pass
    assert post_with_function(webhook.base).ok
    assert seen == []


def test_another_threads_request_is_not_observed(webhook):
    seen = []
    with ThreadPoolExecutor(1) as pool, observing_responses(seen.append):
        assert pool.submit(post_with_function, webhook.base).result().ok
    assert seen == []
