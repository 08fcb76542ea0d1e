# Each weekday morning, sums up what is new in some feeds. A day with no new entry costs nothing.
jobs:
  - id: feed-briefing
    schedule:
      kind: feed
      urls:
        - https://www.debian.org/security/dsa
        - https://github.com/python/cpython/tags.atom
      checked: weekdays at 07:00
    prompt: Sum up these entries in a few lines each, with their links. Put security fixes first.
    toolsets: []
    deliver: origin
