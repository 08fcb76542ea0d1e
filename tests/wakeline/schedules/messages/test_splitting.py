import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.times import BERLIN, NOW, first_slots, time_cases
from wakeline.common.errors import BadInput
from wakeline.schedules import read_schedule
from wakeline.schedules.messages.splitting import MessageReader, TimedText


def remind(message, zone=BERLIN, now=NOW):
    return MessageReader("/remind", "in 20m take the bread out", zone, now, is_reminder=True).split(message)


def add_wake(message):
    return MessageReader("/pulse add", "in 2h check the deploy", BERLIN, NOW).split(message)


def offered_lines(error, command="/remind "):
    return [line.removeprefix(command) for line in error.fix.splitlines() if line.startswith(command)]


@pytest.mark.parametrize(
    ("message", "when", "text"),
    [
        ("me to call mum in 40 minutes", "in 40 minutes", "call mum"),
        ("me in 20m to take the bread out", "in 20m", "take the bread out"),
        ("call Bob at 5pm please", "at 5pm", "call Bob"),
        ("20m bread", "in 20m", "bread"),
        ("30m1h bread", "in 30m1h", "bread"),
        ("friday 5pm call", "on friday 5pm", "call"),
        ("every 30s look", "every 30s", "look"),
        ("standup 0 9 * * 1", "0 9 * * 1", "standup"),
        ("at 5pm Line one\n  ｌｉｎｅ two", "at 5pm", "Line one\n  ｌｉｎｅ two"),
        ("cancel the gym at 5pm", "at 5pm", "cancel the gym"),
        ("file taxes tomorrow at 9am", "tomorrow at 9am", "file taxes"),
        ("process 3 invoices at 5pm", "at 5pm", "process 3 invoices"),
        ("silence phone at 9pm", "at 9pm", "silence phone"),
        ("file /tmp/x it changed today", "file /tmp/x", "it changed today"),
        ('process "nginx" it died', 'process "nginx"', "it died"),
        ("silence 2h anyone there?", "silence 2h", "anyone there?"),
        ("at 5pm second coat of paint", "at 5pm", "second coat of paint"),
        ("at 9am day care", "at 9am", "day care"),
        ("at 9am morning walk", "at 9am", "morning walk"),
        ("call May every day at 9am", "every day at 9am", "call May"),
        ("log in tomorrow at 9am", "tomorrow at 9am", "log in"),
        ("in 10 min 2 eggs", "in 10 min", "2 eggs"),
        ("at 9am on workdays in DE call mum", "at 9am on workdays in DE", "call mum"),
        ('every day at 9am "daily standup"', "every day at 9am", "daily standup"),
        ("every day at 9am: daily standup", "every day at 9am", "daily standup"),
        ("两小时后提醒我喝水", "两小时后", "喝水"),
        ("明天下午3点一起吃饭", "明天下午3点", "一起吃饭"),
        ("看一下周五下午3点", "周五下午3点", "看一下"),
        ("明天下午3点15楼开会", "明天下午3点", "15楼开会"),
        ("明天9点30开会", "明天9点30", "开会"),
        ("내일 오후 3시 20명 예약", "내일 오후 3시", "20명 예약"),
        ("20分钟后叫我", "20分钟后", "叫我"),
        ("2시간후약먹기", "2시간후", "약먹기"),
        ("내일 9시 반찬 사기", "내일 9시", "반찬 사기"),
        ("약 먹기 30분 후에 알려줘", "30분 후에", "약 먹기"),
    ],
)
def test_splits(message, when, text):
    assert remind(message) == TimedText(when, text)


@pytest.mark.parametrize(
    "message",
    [
        *(
            "every second Tuesday take out the bins",
            "go on 03/07 at 9am",
            "buy milk tomorrow",
            "take pills daily",
        ),
        *("tomorrow call Bob at 5pm", "at 5pm call Bob tomorrow", "call mum tomorrow about the car at 5pm"),
        *(
            "at 5pm sun cream",
            "at 5pm 3rd floor",
            "book a table for tomorrow at 7pm",
            "go not on friday at 9am",
        ),
        *("in 2 days 3 pills", "in 1 hour 30 go", "at 9 30 go", "at 5pm or 6pm go", "meditate 10 minutes"),
        *(
            "at 5pm on firday go",
            "at 5pm on my birthday go",
            "go on febuary 9 at 11am",
            "at 5pm next week go",
        ),
        *(
            "every day at 9am except christmas go",
            "every day at 9am 3 times go",
            "10 minutes before the meeting go",
        ),
        *("tomorrow at 7 dinner", "tomorrow at 10 pmm go", "pills evrey monday at 9am", "at 9am dialy pills"),
        *("pay enxt week friday 9am", "gifts xmas at 9am", "watch the sun at 6pm", "check the daily at 9am"),
        *("明天下午3点5分钟演讲", "每天早上8点吃药周末不用", "吃药美天早上8点", "차례 추석 오전 9시"),
        *("at 9am NZST go", "at 9am in Tokyo go", "at 9am workdays in XX go", "0 0 9 * * * go"),
        *(
            "明天7点晚饭",
            "关火一百二十分钟后",
            "开会上周五下午3点",
            "明天上午11点十一假期订酒店",
            "저녁 6시에 오일 교환",
        ),
    ],
)
def test_asks_and_offers_lines_that_work(message):
    with pytest.raises(BadInput) as refusal:
        remind(message)
    lines = offered_lines(refusal.value)
    assert lines
    assert all(remind(line).text for line in lines)


def test_a_time_at_both_ends_is_offered_in_one_place():
    with pytest.raises(BadInput) as refusal:
        remind("tomorrow call Bob at 5pm")
    assert offered_lines(refusal.value)[0] == "tomorrow at 5pm call Bob"


@pytest.mark.parametrize(
    "message", ["every second go", "every thirty seconds go", "every 0.5m go", "go every second"]
)
def test_more_than_once_a_minute_must_be_in_digits_and_seconds(message):
    with pytest.raises(BadInput, match="more often than once a minute"):
        remind(message)


def test_a_trigger_word_with_no_time_makes_no_watcher_of_a_reminder():
    with pytest.raises(BadInput, match='For a watcher, write: /remind file "taxes" for Bob'):
        remind("file taxes for Bob")


def test_a_wake_may_watch_a_plain_word():
    assert add_wake("process nginx look why") == TimedText("process nginx", "look why")


def test_a_wake_that_could_be_a_watcher_or_a_time_asks():
    with pytest.raises(BadInput) as refusal:
        add_wake("file taxes tomorrow at 9am")
    timed, watching = offered_lines(refusal.value, "/pulse add ")
    assert (add_wake(timed).when, add_wake(watching).when) == ("tomorrow at 9am", 'file "taxes"')


def test_hurried_lines_are_right_or_asked_or_warned_of():
    wrong, understood = [], 0
    rows = time_cases("reminders.jsonl")
    for row in rows:
        try:
            split = remind(row["line"], row["zone"], row["now"])
        except BadInput:
            continue
        reading = read_schedule(split.when, row["zone"], row["now"])
        if first_slots(reading, row["zone"], row["now"], 3) == row.get("next") and row["what"] in split.text:
            understood += 1
        elif not reading.warnings:
            wrong.append(row["line"])
    assert wrong == []
    assert understood >= 0.94 * sum("next" in row for row in rows)


PIECES = (
    'at 5pm in 20m every day the 2nd go file "x" : , . 明天 9点 半 내일 시 에 * 0 ９ \n me to on May \u200b'
)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*PIECES.split(" "), " ", " ", " "]), max_size=12).map("".join)
    | st.text(max_size=20)
)
def test_any_message_is_split_or_refused(message):
    try:
        split = remind(message.strip())
    except BadInput as refusal:
        assert refusal.fix
        return
    assert split.text in message
    assert read_schedule(split.when, BERLIN, NOW)
