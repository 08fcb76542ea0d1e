"""One file for each row of the table, with a function `measure(stage) -> Row`."""

ROWS = (
    "burst",
    "scripts",
    "warm",
    "rate",
    "latency",
    "stored",
    "logs",
    "waiting",
    "memory",
    "sizes",
    "watchers",
    "feeds",
    "hooks",
    "cli",
    "tokens",
    "workers",
    "soak",
)
