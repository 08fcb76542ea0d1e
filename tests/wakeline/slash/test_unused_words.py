"""A slash command uses every word, or does nothing and says which word it had no use for."""

import pytest

from wakeline.operations import jobs, wakes


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        ("/pulse list foo", "foo"),
        ("/pulse status x", "x"),
        ("/pulse on 2h", "2h"),
        ("/pulse off please", "please"),
        ("/pulse off 2h --until 3h", "2h"),
        ("/pulse off --for 2h", "--for"),
        ("/pulse off --until", "--until"),
        ("/pulse cancel wake --until x", "--until x"),
        ("/pulse cancel wake and job", "and job"),
        ("/pulse pause wake soon", "soon"),
        ("/pulse resume wake 2h", "2h"),
        ("/pulse renew wake 30d", "30d"),
        ("/pulse why wake --all", "--all"),
        ("/pulse add every 1h look --untill done", "--untill"),
        ("/pulse add every 1h look --max-fires 2 --max-fires 3", "--max-fires"),
        ("/pulse add every 1h look —name x", "—name"),
        ("/pulse frobnicate", "frobnicate"),
        ("/remind in 1h tea --deliver all", "--deliver"),
        ("/cron list x", "x"),
        ("/cron run job twice", "twice"),
        ("/cron remove job --force", "--force"),
        ("/cron add every 1h look --model big", "--model"),
        ("/help me", "me"),
    ],
)
def test_words_that_have_no_use_are_refused(rig, webhook, say, text, unused):
    rig.create()
    rig.create(id="wake", note="look", deliver=webhook.target)
    before = jobs.list_jobs(rig.context)
    assert f"'{unused}'" in say(text)
    assert jobs.list_jobs(rig.context) == before
    assert not wakes.chat_state(rig.context, webhook.target).off


@pytest.mark.parametrize(
    ("text", "noted"),
    [("git push --force", True), ("`docker run --name x`", False), ("it's late —hurry, it's Ada's", False)],
)
def test_a_flag_of_another_program_stays_in_the_text(rig, say, text, noted):
    reply = say(f"/remind in 1h {text}")
    assert [stored.job.text for stored in jobs.list_jobs(rig.context)] == [text]
    assert ("part of the text" in reply) == noted


@pytest.mark.parametrize("command", ["/remind", "/pulse add", "/cron add"])
def test_a_time_of_several_words_belongs_to_its_flag(rig, say, command):
    reply = say(f"{command} every 1h stretch --until 2091-01-03 09:00 --max-fires 5")
    assert "stretch (every 1h, fired 0 of 5, ends Wed 3 Jan at 09:00)" in reply


def test_a_name_may_have_spaces_and_dashes(rig, say):
    rig.create(name="rsync --delete a b")
    assert "paused until today at 09:00" in say("/cron pause rsync --delete a b 2h")


def test_the_payload_that_telegram_adds_to_start_is_no_mistake(say):
    assert say("/start c2hhcmU") == say("/help") != say("/help remind")
