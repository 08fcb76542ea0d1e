"""The Korean words for times."""

_SINO_DIGITS = "일이삼사오육칠팔구"
_NATIVE_NUMBERS = "한 두 세 네 다섯 여섯 일곱 여덟 아홉 열 열한 열두"
_NATIVE_ORDINALS = ("첫", "둘", "셋", "넷", "다섯")


def _counted() -> dict[str, str]:
    """Numbers in words, each with what it counts. Alone, most of them are other words too."""
    ones = ["", *_SINO_DIGITS]
    tens = ["", "십", *(f"{digit}십" for digit in _SINO_DIGITS[1:])]
    sino = {value: tens[value // 10] + ones[value % 10] for value in range(1, 100)}
    native = dict(enumerate(_NATIVE_NUMBERS.split(), 1))
    nouns = {
        "초": (sino, "unit:second"),
        "분": (sino, "unit:minute"),
        "일": (sino, "day_or_date"),
        "주": (sino, "unit:week"),
        "주일": (sino, "unit:week"),
        "개월": (sino, "unit:month"),
        "년": (sino, "unit:year"),
        "시": (native, "oclock"),
        "시간": (native, "unit:hour"),
        "달": (native, "unit:month"),
        "번": (native, "times"),
        "번째": (native, "nth_after"),
    }
    words: dict[str, list[str]] = {}
    for noun, (numbers, token) in nouns.items():
        for value, number in numbers.items():
            forms = words.setdefault(f"number:{value} {token}", [])
            forms.append(number + noun)
            # With a space, 일, 이 and 오 are more often "Sunday", "this" and other words.
            if numbers is native or value >= 10:
                forms.append(f"{number} {noun}")
    return {meaning: ", ".join(forms) for meaning, forms in words.items()}


WORDS = {
    **_counted(),
    # "The second week's Tuesday" is the usual way to say the month's second Tuesday.
    **{
        f"ordinal:{value}": f"{name}째, {name}째주, {name}째 주"
        for value, name in enumerate(_NATIVE_ORDINALS, 1)
    },
    "number:1 nth_after": "첫, 첫번째, 첫 번째",
    "ordinal:-1": "마지막, 마지막주, 마지막 주",
    "number:100": "백",
    "half": "반",
    # Units
    "unit:hour": "시간",
    "unit:day": "날",
    "unit:week": "주",
    "unit:month": "달",
    "number:1 unit:day": "하루",
    "number:2 unit:day": "이틀",
    "number:3 unit:day": "사흘",
    "number:4 unit:day": "나흘",
    "number:10 unit:day": "열흘",
    "number:15 unit:day": "보름",
    "quarter": "분기",
    # Repeating
    "every": "매",
    "every_after": "마다, 간격, 간격으로",
    "every unit:minute": "매분",
    "every unit:hour": "매시, 매시간",
    "every unit:day": "매일, 날마다",
    "every number:2 unit:day": "격일, 격일로, 하루 걸러, 하루걸러",
    "every unit:week": "매주",
    "every unit:fortnight": "격주, 격주로",
    "every unit:month": "매월, 매달",
    "every unit:year": "매년, 해마다",
    # Days
    "day:0": "오늘, 금일",
    "day:1": "내일, 낼",
    "day:2": "모레, 내일모레, 내일 모레, 낼모레",
    "day:3": "글피",
    "this": "이번",
    "next": "다음",
    "next unit:week": "담주",
    "next unit:month": "담달",
    "shift:2": "다다음",
    "shift:0 unit:year": "올해",
    "shift:1 unit:year": "내년",
    **{f"weekday:{number}": f"{sign}요일, {sign}욜, {sign}" for number, sign in enumerate("일월화수목금토")},
    "weekdays": "평일, 주중",
    "workdays": "근무일, 영업일",
    "workdays region:KR": "한국 근무일, 한국 영업일",
    "weekend": "주말",
    "holidays region:KR": "공휴일",
    "month_end": "말일, 월말",
    "feast": "추석, 설날, 크리스마스, 성탄절, 새해, 어린이날",
    # Times of day
    "meridiem_before:am": "오전",
    "meridiem_before:pm": "오후",
    "on_the_hour": "정각",
    "noon": "정오",
    "midnight": "자정",
    "part:dawn": "새벽",
    "part:morning": "아침",
    "part:midday": "점심",
    "part:daytime": "낮",
    "part:evening": "저녁",
    "part:night": "밤",
    "short_of_after": "전",
    # Words that join the others
    "and": "과, 와, 랑, 이랑, 하고, 그리고, 및",
    "or": "또는, 이나",
    "from_after": "부터, 에서",
    "to_after": "까지, 사이",
    "later": "후, 뒤, 이후, 있다가",
    "except_after": "제외, 제외하고, 제외한, 빼고, 말고",
    "unknown": "반찬, 반납, 반품, 반려, 반장, 반지, 반죽, 반드시, 반상회",  # everyday words that start like a time
    "particle": "에, 에는, 엔, 은, 는, 을, 를, 만, 씩, 의, 쯤",
    "vague": "어제, 이따, 이따가, 나중에, 동안, 음력, 지난, 월초, 연말, 퇴근 후, 퇴근후, 식후, 식전, 자기 전",
}

AFTER_A_NUMBER = {
    "oclock": "시",
    "unit:second": "초",
    "unit:minute": "분",
    "unit:week": "주일",
    "unit:month": "개월",
    "unit:year": "년",
    "day_or_date": "일",
    "month_mark": "월",
    "nth_after": "번째, 째, 째주, 째 주",
    "times": "번, 회",
    "measure": "명, 층, 개, 호, 원, 살, 장, 권, 잔, 인분",
}
