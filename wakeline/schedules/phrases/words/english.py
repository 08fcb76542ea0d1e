"""The English words for times, and the signs that all languages share."""

from wakeline.schedules.spelling import MONTHS, WEEKDAYS

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)


def _numbers() -> dict[str, str]:
    words = {f"number:{value}": name for value, name in enumerate(f"{_ONES} {_TEENS}".split(), 1)}
    for tens, tens_name in enumerate(_TENS.split(), 2):
        words[f"number:{tens}0"] = tens_name
        for ones, name in enumerate(_ONES.split(), 1):
            words[f"number:{tens}{ones}"] = f"{tens_name} {name}, {tens_name}-{name}, {tens_name}{name}"
    return words


def _ordinals() -> dict[str, str]:
    names = _ORDINALS.split()
    words = {f"ordinal:{value}": name for value, name in enumerate(names, 1)}
    del words["ordinal:2"]  # "second" is a unit too, and so has a kind of its own
    for ones, name in enumerate(names[:9], 1):
        words[f"ordinal:2{ones}"] = f"twenty {name}, twenty-{name}"
    return words | {"ordinal:30": "thirtieth", "ordinal:31": "thirty first, thirty-first"}


WORDS = {
    **_numbers(),
    **_ordinals(),
    "ordinal:-1": "last, final",
    "ordinal:-2": "second to last, second-to-last, second last, 2nd to last, 2nd last, next to last, penultimate",
    "second": "second",
    "oh": "oh",
    "a": "a, an, per",
    "half": "half",
    "half unit:hour": "half-hour",
    "quarter": "quarter, quarters",
    # Units
    "unit:second": "sec, secs, seconds",
    "unit:minute": "min, mins, minute, minutes, minuts, mintues",
    "unit:hour": "hr, hrs, hour, hours",
    "unit:day": "day, days",
    "unit:week": "wk, wks, week, weeks",
    "unit:fortnight": "fortnight, fortnights",
    "unit:month": "month, months, mth, mths",
    "unit:year": "year, years, yr, yrs",
    # Repeating
    "every": "every, each",
    "other": "other",
    "every other": "alt, alternate, alternating, every alternate",
    "every unit:hour": "hourly",
    "every half unit:hour": "half-hourly, half hourly",
    "every unit:day": "daily, everyday",
    "every unit:day part:night": "nightly",
    "every unit:week": "weekly",
    "every unit:fortnight": "fortnightly",
    "every unit:month": "monthly",
    "every unit:year": "yearly, annually",
    "bi:week": "biweekly, bi-weekly",
    "bi:month": "bimonthly, bi-monthly",
    "once": "once",
    "number:2 times": "twice",
    "number:3 times": "thrice",
    "times": "times",
    "on_the_clock": "on the clock",
    "on_the_hour": "on the hour",
    "half past": "on the half hour",
    "every quarter": "quarterly",
    # Days
    "day:0": "today, 2day, tdy, later today",
    "day:0 part:night": "tonight, tonite, 2nite, later tonight",
    "day:1": "tomorrow, tmrw, tmr, tmw, tmrow, tomo, tomorow, tommorow, tommorrow, 2moro, 2morrow, tmro, tomm, tomoz",
    "day:2": "day after tomorrow, day after tmrw, day after tmr",
    "next": "next, nxt",
    "this": "this, coming, this coming",
    "weekday:0": "sunday, sun",
    "weekday:1": "monday, mon",
    "weekday:2": "tuesday, tue, tues",
    "weekday:3": "wednesday, wed, weds",
    "weekday:4": "thursday, thu, thur, thurs",
    "weekday:5": "friday, fri",
    "weekday:6": "saturday, sat",
    **{f"weekday:{number} every_after": f"{name}s" for number, name in enumerate(WEEKDAYS)},
    "weekdays": "weekday, weekdays, wkday, wkdays",
    "weekdays part:night": "weeknight, weeknights",
    "workdays": "workday, workdays, work day, work days, working day, working days, business day, business days",
    "weekend": "weekend, weekends, wknd, wknds",
    "holidays": "holiday, holidays, public holidays, bank holidays",
    **{f"month:{number}": f"{name}, {name[:3]}" for number, name in enumerate(MONTHS, 1)},
    "month:9": "september, sep, sept",
    "ordinal:-1 unit:day of": "end of",
    "month_end": "end of month, end of the month, month end, eom",
    "weekday:1 weekday:3 weekday:5": "mwf",
    "feast": "christmas, xmas, easter, new year, new years, new year's, nye, thanksgiving, halloween, valentines",
    # Times of day
    "meridiem:am": "am, a.m, a.m., am.",
    "meridiem:pm": "pm, p.m, p.m., pm.",
    "oclock": "o'clock, o’clock, oclock, o clock",
    "sharp": "sharp, on the dot",
    "noon": "noon, midday",
    "midnight": "midnight",
    "past": "past",
    "part:morning": "morning, morn",
    "part:afternoon": "afternoon, arvo",
    "part:evening": "evening, eve",
    "part:night": "night, nite",
    "every part:morning": "mornings",
    "every part:afternoon": "afternoons",
    "every part:evening": "evenings",
    "every part:night": "nights",
    # Words that join the others
    "at": "at, @",
    "on": "on",
    "in": "in",
    "of": "of, during",
    "the": "the",
    "and": "and, &, +, plus",
    "or": "or",
    "from": "from",
    "starting": "starting, starting from, beginning",
    "between": "between, btw, btwn",
    "to": "to, through, thru",
    "until": "until, till, til, untill, ending",
    "after": "after",
    "later": "later, from now, 's time, ’s time",
    "except": "except, except for, excluding, skip, skipping, but not, but, not, apart from, other than",
    "for": "for",
    "dash": "-, ~",
    "slash": "/",
    "colon": ":",
    "comma": "., !, ;, 。, ·, (, )",
    "particle": "about, around, approx, roughly",
    "vague": (
        "yesterday, now, soon, asap, ago, ish, sometime, someday, unless, eod, eow, lunchtime, bedtime, "
        "dinnertime, sunrise, sunset, dawn, dusk, after lunch, before lunch, at lunch, after dinner, before dinner, "
        "after breakfast, before breakfast, after work, before work, before bed, business hours, working hours, "
        "work hours, office hours, after next, a few, a couple, while, european time"
    ),
}

AFTER_A_NUMBER = {
    "nth_after": "st, nd, rd, th",
    "unit:second": "s",
    "unit:minute": "m, mn, mi",
    "unit:hour": "h",
    "unit:day": "d",
    "unit:week": "w",
    "unit:month": "mo, mos",
    "unit:year": "y",
    "meridiem:pm": "p",
    "times": "x",
}
