"""Reads a time as people say it, in English, Chinese or Korean. It is imported only when a schedule needs it.

The text passes three steps, and `reader.py` takes it through them:

1. `tokens.py` turns its words into tokens, which are the same in all languages. The words are in `words/`.
2. `grammar/` gathers the tokens into the clauses of a `Phrase`, such as its weekdays and its times of day.
3. `one_time.py` or `repeating.py` makes a schedule of the clauses, and refuses any clause that it has no use for.
"""
