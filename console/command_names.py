"""Lists the built-in commands that give way to a plugin's command of the same name."""

# A plugin may have had one of these names before Wakeline did, so the plugin's command wins, and `doctor` notes it.
# Every other built-in command wins over a plugin's. Add the name of each new top-level command here.
ADDED_AFTER_FIRST_RELEASE = frozenset({"docs", "schema", "spend", "token"})
