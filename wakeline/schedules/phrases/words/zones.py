"""The words for time zones, in all languages. A zone's IANA name needs no entry here."""

from wakeline.schedules.zones import cities

WORDS = {
    **{f"zone:{key}": f"{city} time, in {city} time" for city, key in cities().items()},
    "zone:UTC": "utc, gmt, zulu",
    # These three are zones of their own. The first two never change their clocks, which gives a warning.
    "zone:EST": "est",
    "zone:MST": "mst",
    "zone:CET": "cet",
    "zone:America/New_York": (
        "et, edt, eastern, eastern time, new york time, nyc time, ny time, 纽约时间, 美东时间, 뉴욕 시간, 뉴욕시간"
    ),
    "zone:America/Chicago": "ct, cdt, chicago time",
    "zone:America/Denver": "mt, mdt, mountain time, denver time",
    "zone:America/Los_Angeles": "pt, pst, pdt, pacific, pacific time, los angeles time, la time",
    "zone:Europe/London": "bst, uk time, london time, 伦敦时间, 런던 시간",
    "zone:Europe/Berlin": "cest, german time, berlin time, 柏林时间",
    "zone:Asia/Kolkata": "india time, delhi time, kolkata time",
    "zone:Asia/Shanghai": "china time, beijing time, shanghai time, 北京时间, 北京時間, 中国时间",
    "zone:Asia/Singapore": "sgt, singapore time",
    "zone:Asia/Hong_Kong": "hkt, hong kong time",
    "zone:Asia/Tokyo": "jst, japan time, tokyo time, 东京时间, 日本时间, 도쿄 시간",
    "zone:Asia/Seoul": "kst, korea time, korean time, seoul time, 首尔时间, 한국시간, 한국 시간, 서울 시간",
    "zone:Australia/Sydney": "aest, aedt, sydney time",
    "either_zone:America/Chicago|Asia/Shanghai": "cst",
    "either_zone:America/Chicago|Europe/Berlin": "central time",
    "either_zone:Asia/Kolkata|Europe/Dublin|Asia/Jerusalem": "ist",
}
