"""The grammar of a time in words, written with parsy. It reads tokens, so one grammar serves all languages.

A phrase is a row of clauses, in any order. Each clause's parser gives a dict of the fields of `Phrase` that it sets.

To read parsy: `a | b` is the first of them that matches, and `seq(a, b)` is both in a row. `a >> b` and `a << b` are
both in a row too, but keep only the result that the arrows point to.
"""
