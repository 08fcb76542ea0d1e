"""The Chinese words for times, in simplified and traditional characters."""

_DIGITS = "一二三四五六七八九"
_WEEKS = ("周", "週", "星期", "礼拜", "禮拜")


def _numbers() -> dict[str, str]:
    ones = ["", *_DIGITS]
    tens = ["", "十", *(f"{digit}十" for digit in _DIGITS[1:])]
    return {f"number:{value}": tens[value // 10] + ones[value % 10] for value in range(1, 100)}


def _weekdays() -> dict[str, str]:
    """Each weekday is a word for "week" and a sign, as in 周一 and 星期天."""
    signs = ["日天7", *(f"{digit}{number}" for number, digit in enumerate(_DIGITS[:6], 1))]
    return {
        f"weekday:{number}": ", ".join(week + sign for week in _WEEKS for sign in day_signs)
        for number, day_signs in enumerate(signs)
    }


WORDS = {
    **_numbers(),
    "number:0": "零, 〇",
    "number:2": "二, 两, 兩, 俩",
    "number:100": "百",
    "nth_before": "第",
    "ordinal:-1": "最后一, 最後一, 最后1",
    "ordinal:-2": "倒数第二, 倒數第二",
    "counter": "个, 個",
    "half": "半",
    # Units
    "unit:second": "秒, 秒钟, 秒鐘",
    "unit:minute": "分钟, 分鐘",
    "unit:hour": "小时, 小時, 钟头, 鐘頭",
    "unit:day": "天",
    "unit:week": ", ".join(_WEEKS),
    "unit:month": "月",
    "unit:year": "年",
    # Repeating
    "every": "每, 每逢",
    "every_gap": "每隔",
    "every unit:day": "每日, 天天",
    "every unit:day part:morning": "每早",
    "every unit:day part:night": "每晚",
    "every unit:week number:1 times": "每周一次, 每週一次, 每星期一次",
    "every unit:week number:2 times": "每周两次",
    "every unit:week number:3 times": "每周三次",
    "every unit:fortnight": "每隔周, 双周, 每双周",
    "every other": "隔",
    "quarter": "季度",
    "on_the_hour": "整点, 整點",
    # Days
    "day:0": "今天, 今日",
    "day:0 part:morning": "今早",
    "day:0 part:night": "今晚, 今夜",
    "day:1": "明天, 明日, 明儿",
    "day:1 part:morning": "明早",
    "day:1 part:night": "明晚",
    "day:2": "后天, 後天",
    "day:3": "大后天, 大後天",
    "day:4": "大大后天",
    "shift:0": "这, 這, 本",
    "shift:1": "下",
    "shift:2": "下下",
    "shift:0 unit:year": "今年",
    "shift:1 unit:year": "明年",
    **_weekdays(),
    "weekdays": "平日",
    "workdays": "工作日",
    "workdays region:CN": "法定工作日, 中国工作日",
    "weekend": "周末, 週末, 双休日",
    "holidays": "节假日, 節假日",
    "holidays region:CN": "法定节假日",
    "month_end": "月底, 月末",
    "feast": "春节, 除夕, 元旦, 元宵, 清明, 端午, 七夕, 中秋, 国庆, 圣诞, 情人节",
    # Times of day
    "sharp": "整, 准时, 準時",
    "noon": "中午, 正午",
    "midnight": "午夜",
    "part:dawn": "凌晨",
    "part:morning": "早, 早上, 早晨, 清晨, 上午, 一早",
    "part:afternoon": "下午, 午后",
    "part:evening": "傍晚",
    "part:night": "晚, 晚上, 晚间, 夜里, 夜裡, 夜间, 半夜, 深夜",
    "short_of": "差",
    # Words that join the others
    "at": "在, 于, 於",
    "and": "和, 与, 與, 及, 以及, 跟, 还有",
    "or": "或, 或者",
    "from": "从, 從, 自",
    "from_after": "开始, 開始, 起",
    "to": "到, 至",
    "until": "直到",
    "to_after": "为止, 為止, 之间, 之間",
    "after": "过, 過, 再过, 再過",
    "later": "后, 後, 之后, 之後, 以后, 以後",
    "except": "除, 除了, 不含, 不包括",
    "except_after": "除外, 以外, 之外",
    "unknown": "整理, 早点, 半导体, 半价, 半程, 一起, 一下, 十分重要",  # everyday words that start like a time
    "particle": "的, 的时候, 各, 左右",
    "vague": (
        "昨天, 昨晚, 待会, 等会, 一会, 稍后, 晚点, 之前, 以前, 提前, 上周, 月初, 月中, 年底, 隔天, 饭后, "
        "饭前, 睡前, 下班后, 农历, 农曆, 单周, 连续"
    ),
}

AFTER_A_NUMBER = {
    "oclock": "点, 點, 点钟, 點鐘, 时, 時",
    "quarter": "刻",
    "quarter unit:hour": "刻钟, 刻鐘",
    "unit:minute": "分",
    "month_mark": "月, 月份",
    "month_mark ordinal:-1 unit:day": "月底, 月末",
    "date_mark": "号, 號, 日",
    "unit:week number:1 times": "周一次, 週一次",
    "times": "次",
    "measure": "楼, 层, 人, 位, 名, 路, 号线, 号楼, 块, 元, 岁, 份, 张, 件, 本, 台, 杯, 斤, 公里, 米, 页, 题, 组, 桌",
}
