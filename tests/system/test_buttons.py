"""A press on real services: it counts once, whatever is killed."""

import time

import pytest

from tests.gateway_bridge.platforms.button_scenes import OnMatrix, OnTelegram
from tests.support.synapse import Synapse
from tests.support.waiting import until


@pytest.mark.slow
@pytest.mark.parametrize("scene_class", [OnTelegram, OnMatrix])
def test_retry_pressed_twice_runs_the_job_once_across_a_restart(wakeline, scene_class):
    with scene_class(time.time) as scene:
        platform = scene.target.partition(":")[0].upper()
        variables = scene.credentials | {f"{platform}_ALLOWED_USERS": scene.person}
        (wakeline.home / ".env").write_text(
            "".join(f"{name}='{value}'\n" for name, value in variables.items())
        )
        up = wakeline.up()
        ran = wakeline.folder / "ran"
        command = f"echo >> {ran}; test $(wc -l < {ran}) -gt 1"
        wakeline.run_once("--name", "disk", "--command", command, "--deliver", scene.target, code=None)
        alert_id, alert = until(
            lambda: next((each for each in scene.shown.items() if len(each[1].buttons) == 3), None)
        )

        scene.press(alert_id, alert.buttons["Retry"], scene.person)
        until(lambda: len(wakeline.runs("job")) == 2)
        wakeline.child("bridge").kill()
        wakeline.stop(up)
        scene.press(alert_id, alert.buttons["Retry"], scene.person)
        wakeline.up()
        scene.press(alert_id, alert.buttons["Mute for a day"], scene.person)

        until(
            lambda: (
                list(scene.shown[alert_id].buttons) == ["Pause"] and "muted" in scene.shown[alert_id].text
            ),
            90,
        )
        assert "Started disk again." in scene.shown[alert_id].text
        until(lambda: wakeline.runs("job", "succeeded"))
        assert len(wakeline.runs("job")) == 2
        assert ran.read_text() == "\n\n"
        assert "muted until" in wakeline("cron", "list").stdout


@pytest.mark.slow
def test_matrix_gets_one_message_and_all_its_reactions_under_a_rate_limit(wakeline):
    with Synapse({"per_second": 0.5, "burst_count": 2}) as server:
        scene = OnMatrix(time.time, server)
        variables = scene.credentials | {"MATRIX_ALLOWED_USERS": scene.person}
        (wakeline.home / ".env").write_text(
            "".join(f"{name}='{value}'\n" for name, value in variables.items())
        )
        wakeline.up()
        wakeline.run_once("--command", "false", "--deliver", scene.target, code=None)
        until(lambda: wakeline.runs("job")[0].deliveries[0].status == "sent")
        assert "HTTP 429" in wakeline.log
        assert [len(each.buttons) for each in scene.shown.values()] == [3]
