from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.times import BERLIN, NOW, first_slots, time_cases
from wakeline.common.errors import BadInput
from wakeline.schedules import describe, read_schedule
from wakeline.schedules.phrases.tokens import WORDS
from wakeline.schedules.phrases.words import chinese, english, korean
from wakeline.schedules.readings import Unclear
from wakeline.schedules.text import read_text


def table(text):
    return [tuple(line.strip().split(" => ")) for line in text.strip().splitlines()]


@pytest.mark.parametrize("row", time_cases("times.jsonl"), ids=lambda row: row["text"])
def test_the_cases(row):
    if "refuse" in row:
        with pytest.raises(Unclear) as refusal:
            read_text(row["text"], row["zone"], row["now"])
        readings = {
            describe(read_text(text, row["zone"], row["now"]).schedule) for text in refusal.value.choices
        }
        assert len(readings) == 2
    else:
        reading = read_schedule(row["text"], row["zone"], row["now"])
        assert first_slots(reading, row["zone"], row["now"], len(row["next"])) == row["next"]
        assert reading.warnings == ()


@pytest.mark.parametrize(
    ("text", "moment"),
    table("""
        day after tomorrow at noon => 2027-01-07 12:00
        at half past seven tonight => 2027-01-05 19:30
        at quarter to 8pm => 2027-01-05 19:45
        at ten to 12 => 2027-01-05 11:50
        at quarter to midnight => 2027-01-05 23:45
        tomorrow at seven thirty pm => 2027-01-06 19:30
        tomorrow 930am => 2027-01-06 09:30
        at 1730 => 2027-01-05 17:30
        tonight at 1 => 2027-01-06 01:00
        midnight tonight => 2027-01-06 00:00
        friday next week at 5pm => 2027-01-15 17:00
        a week from friday at 5pm => 2027-01-15 17:00
        in 1h30 => 2027-01-05 11:30
        in two and a half hours => 2027-01-05 12:30
        in about a quarter of an hour => 2027-01-05 10:15
        in 6 months => 2027-07-05 10:00
        3rd of july at 9am => 2027-07-03 09:00
        sat jul. 3 9am => 2027-07-03 09:00
        03-Jul-2027 09:00 => 2027-07-03 09:00
        12/25 9am => 2027-12-25 09:00
        feb 29 at 9am => 2028-02-29 09:00
        on the 4th at 9am => 2027-02-04 09:00
        last friday of march at 9am => 2027-03-26 09:00
        end of the month at 5pm => 2027-01-31 17:00
        一个半小时后 => 2027-01-05 11:30
        后天下午三点一刻 => 2027-01-07 15:15
        下周一上午10点 => 2027-01-11 10:00
        今晚12点 => 2027-01-06 00:00
        明天中午1点 => 2027-01-06 13:00
        十二月二十五号早上八点 => 2027-12-25 08:00
        晚上差十分八点 => 2027-01-05 19:50
        한 시간 반 후 => 2027-01-05 11:30
        모레 오후 세 시 반 => 2027-01-07 15:30
        다음 주 월요일 오전 10시 => 2027-01-11 10:00
        2027. 7. 3. 오후 3:00 => 2027-07-03 15:00
        내일 9시 10분 전 => 2027-01-06 08:50
        오늘 자정 => 2027-01-06 00:00
    """),
)
def test_one_time(text, moment):
    reading = read_schedule(text, BERLIN, NOW)
    assert f"{reading.schedule.run_at:%Y-%m-%d %H:%M}" == moment
    assert reading.warnings == ()


@pytest.mark.parametrize(
    ("text", "words"),
    table("""
        every other week on mon and thu at 9am => at 09:00 every 2 weeks on Monday and Thursday starting 2027-01-07
        every second day at 9am => at 09:00 every 2 days starting 2027-01-06
        every 2 weeks at 9am => at 09:00 every 14 days starting 2027-01-06
        every 2 mondays at 9am => at 09:00 every 2 weeks on Monday starting 2027-01-11
        every 3 months on the 1st at 9am => at 09:00 every 3 months on day 1 of the month starting 2027-02-01
        every 10 of the month at 9am => at 09:00 on day 10 of the month
        monthly on 2nd at 23 => at 23:00 on day 2 of the month
        1st and 3rd mon of the month at 10am => at 10:00 on the first Monday and the third Monday of the month
        last business day of every month at 17:00 => at 17:00 on the last weekday of the month
        4th thursday of november every year at noon => at 12:00 on the fourth Thursday of November every year
        every friday the 13th at 9am => at 09:00 every Friday on day 13 of the month
        3 times a day at 8, 14 and 20 => at 08:00, 14:00 and 20:00 every day
        on friday at 9am and 5pm => at 09:00 and 17:00 every Friday
        every hour from 1 to 5pm on weekdays => every hour from 13:00 to 17:00 on Monday to Friday
        every 90 minutes from 8am to 8pm => every 90 minutes from 08:00 to 20:00
        every 15 min from 22:00 to 02:00 => every 15 minutes from 22:00 to 02:00
        every hour from 9 to 17 except at noon => every hour from 09:00 to 11:00 and from 13:00 to 17:00
        hourly at 15 past => at minute 15 of every hour
        every half hour => every 30m
        weekdays except friday at 9am => at 09:00 on Monday to Thursday
        every day at 9am except dec 25 and jan 1 => at 09:00 every day except December 25 and January 1
        weekdays at 9am except holidays in US => at 09:00 on Monday to Friday except holidays in US
        workdays at 9am => at 09:00 on Monday to Friday
        workdays in AT at 9am => at 09:00 on workdays in AT
        at 9am on workdays in de-by => at 09:00 on workdays in DE-BY
        every day at 9am from july 3 to july 10 => at 09:00 every day starting 2027-07-03 until 2027-07-10
        every day at 9am for 5 days => at 09:00 every day until 2027-01-10
        quarterly on the 1st at 9am => at 09:00 on day 1 of January, April, July and October every year
        end of every month at 5pm => at 17:00 on the last day of the month
        隔周五下午3点 => at 15:00 every 2 weeks on Friday starting 2027-01-08
        每周一三五早上7点 => at 07:00 on Monday, Wednesday and Friday
        每月最后一个周五下午5点 => at 17:00 on the last Friday of the month
        每隔一天晚上8点 => at 20:00 every 2 days starting 2027-01-05
        每天9点到18点每小时 => every hour from 09:00 to 18:00
        每天下午2点和4点，周日除外 => at 14:00 and 16:00 on Monday to Saturday
        法定工作日早上8点 => at 08:00 on workdays in CN
        매주 월수금 아침 7시 => at 07:00 on Monday, Wednesday and Friday
        매월 둘째 주 화요일 오전 9시 => at 09:00 on the second Tuesday of the month
        격주 월요일 오전 9시 => at 09:00 every 2 weeks on Monday starting 2027-01-11
        오전 9시부터 오후 6시까지 매시간 => every hour from 09:00 to 18:00
        일요일 제외 매일 오전 9시 => at 09:00 on Monday to Saturday
        매시 30분 => at minute 30 of every hour
    """),
)
def test_repeating(text, words):
    reading = read_schedule(text, BERLIN, NOW)
    assert describe(reading.schedule) == words
    assert reading.warnings == ()


@pytest.mark.parametrize(
    ("text", "zone"),
    table("""
        daily at 9am Tokyo time => Asia/Tokyo
        daily at 9am (america/argentina/buenos_aires) => America/Argentina/Buenos_Aires
        daily at 9am PST => America/Los_Angeles
        daily at 9am UTC+8 => Etc/GMT-8
        北京时间每天上午9点 => Asia/Shanghai
        TZ=Asia/Seoul daily at 9am => Asia/Seoul
    """),
)
def test_a_zone_in_the_text(text, zone):
    reading = read_schedule(text, BERLIN, NOW)
    assert (reading.zone.key, reading.schedule.expr) == (zone, "0 9 * * *")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "every third friday",
            "biweekly on friday at 9am",
            "3.7.2027 9:00",
            "7/3 at 9am",
            "tomorrow at three",
        ),
        *("every hour from 2 to 4", "18h30", "five minutes", "on friday night at 1", "daily at 9am CST"),
        *("明天3点", "8点", "每隔两天晚上8点", "周末上午10点", "내일 자정", "tomorrow at 9am Honolulu time"),
    ],
)
def test_text_with_two_readings_offers_both_to_paste(text):
    with pytest.raises(Unclear) as refusal:
        read_text(text, BERLIN, NOW)
    choices = refusal.value.choices
    readings = {tuple(first_slots(read_text(choice, BERLIN, NOW), BERLIN, NOW, 3)) for choice in choices}
    assert len(readings) == len(choices) >= 2
    assert all(repr(choice) in refusal.value.fix for choice in choices)


@pytest.mark.parametrize(
    "text", ["tomorrow morning", "july 3", "3 times a day", "every month", "每天", "today at 9"]
)
def test_text_that_lacks_something_offers_a_whole_one(text):
    with pytest.raises(Unclear) as refusal:
        read_text(text, BERLIN, NOW)
    (choice,) = refusal.value.choices
    assert first_slots(read_text(choice, BERLIN, NOW), BERLIN, NOW, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    table("""
        tomorrow at 9am unless it rains => the part 'unless it rains' is not understood
        monday or tuesday at 9am => the part 'or tuesday at 9am' is not understood
        mon at 9 and fri at 17 => the part 'and fri at 17' is not understood
        明天上午9点开会 => the part '开会' is not understood
        every 15 on weekdays => is not a schedule
        in 2 weeks on friday at 9am => 'friday' does not fit
        not on friday at 9am => 'not on friday' does not fit
        every day at 9am tomorrow => 'tomorrow' does not fit
        at 9am daily at 5pm => has both 'at 9am' and 'at 5pm'
        friday july 3 at 9am => is a Saturday, and not a Friday
        every morning at 7pm => does not fit the part of the day
        three times a day at 8am and 2pm => says 3 times, but names 2
        every 7 hours on weekdays => do not fit into a day evenly
        every hour from 22:00 to 02:00 on fridays => goes past midnight
        every feb 30 at 9am => never comes
        on the 32nd at 9am => not a real date
        25/12/27 9:00 => its year at either end
        every monday at 9am except holidays => does not name the one region
        every monday at 9am except mondays => leaves no day
        in 999999999 years => too far away
        TZ=UTC daily at 9am Tokyo time => two time zones
    """),
)
def test_refuses_and_names_the_cause(text, words):
    with pytest.raises(BadInput) as refusal:
        read_schedule(text, BERLIN, NOW)
    assert words in refusal.value.cause
    assert refusal.value.fix


def test_too_many_words_are_refused_before_the_grammar_runs():
    with pytest.raises(BadInput, match="over 120 words"):
        read_schedule("daily at " + "9, " * 200, BERLIN, NOW)


def test_tonight_after_midnight_is_still_this_night():
    now = datetime(2027, 1, 6, 0, 30, tzinfo=BERLIN)
    assert first_slots(read_schedule("tonight at 2", BERLIN, now), BERLIN, now, 1) == [
        "2027-01-06T02:00:00+01:00"
    ]


def test_no_word_has_two_meanings_in_a_table():
    for words in (english.WORDS, chinese.WORDS, korean.WORDS):
        every_word = [word for forms in words.values() for word in set(forms.split(", "))]
        assert [word for word in set(every_word) if every_word.count(word) > 1] == []


ONE_OF_EACH_MEANING = sorted({meaning[0][0]: word for word, meaning in WORDS.items()}.values())
COMMON = "every at on the of month day week 1 2 9 31 0 9am 17:30 friday from to and except in july hour 2027-02-30 3/4"


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(COMMON.split()) | st.sampled_from(ONE_OF_EACH_MEANING), min_size=1, max_size=7)
)
def test_any_words_are_a_working_schedule_or_refused(words):
    try:
        reading = read_schedule(" ".join(words), ZoneInfo("America/Santiago"), NOW)
    except BadInput as refusal:
        assert refusal.fix
        return
    assert describe(reading.schedule)
