# Two jobs that run a coding agent on its own subscription. See docs/how-to/run-codex-or-claude-code.md.
jobs:
  - id: codex-review
    schedule: "0 7 * * 1-5"
    command: codex exec --sandbox read-only --ephemeral "$TASK"
    env:
      TASK: >-
        Review the commits of the last day, and list the bugs that you find.
        If you find none, reply with [SILENT] alone.
    cwd: ~/src/project
    runtime: host
    timeout: 30m
    silent: false
    format: markdown
    deliver: origin

  - id: claude-review
    schedule: "0 7 * * 1"
    command: claude --print "$TASK" --tools Read,Grep,Glob --permission-mode dontAsk --strict-mcp-config --no-session-persistence
    env:
      TASK: >-
        List the places where README.md no longer agrees with the code.
        If you find none, reply with [SILENT] alone.
    env_allowlist: [CLAUDE_CODE_OAUTH_TOKEN]
    cwd: ~/src/project
    runtime: host
    timeout: 30m
    silent: false
    format: markdown
    deliver: origin
