"""Each language's words for times.

A language has two tables. Each maps a meaning to the words that have it, with commas between the words. A meaning is
one or more tokens, each written as `kind` or `kind:value`. `WORDS` holds everywhere. `AFTER_A_NUMBER` holds only right
after a number, and there it wins over a word of the same length.

Most kinds are named after their English word. These are the others:

    day:1          so many days after today
    weekday:1      Monday; Sunday is 0
    shift:1        so many weeks, months or years after this one
    ordinal:-1     the last one; `nth_before` and `nth_after` make an ordinal of the number beside them
    part:night     a part of the day
    month_mark     makes a month of the number before it, and `date_mark` makes a day of the month
    day_or_date    a mark that is also the unit "day"
    counter        a measure word between a number and its noun
    measure        a Chinese or Korean word that shows the number before it to count things, and not minutes
    feast          a day with a name, such as Christmas. It is not read, but a chat asks about it.
    particle       says nothing about the time, and is left out
    vague          sounds like a time, but names none. Text that has one is never accepted.

A kind that ends in `_after` is a word that follows what it governs, such as `except_after`.
"""
