-- The store's scripts are linted as wakeline/store/scripts.py assembles them, because a file alone lacks the
-- definitions of the shared files. To lint them: tests/run tests/wakeline/store/test_lua_lint.py

-- Redis runs Lua 5.1, and gives a script these globals.
std = "lua51"
read_globals = { "redis", "cjson", "ARGV" }
max_line_length = 120
