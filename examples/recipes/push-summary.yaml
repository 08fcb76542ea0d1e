# Sums up each push to main. Put a random GITHUB_HOOK_SECRET into .env. Then add a webhook to the repository, with that
# secret and the URL that `wakeline cron hook push-summary` prints.
jobs:
  - id: push-summary
    schedule:
      kind: hook
      secret: "${GITHUB_HOOK_SECRET}"
      json: ref
      matching: ^refs/heads/main$
    prompt: Say in three lines who pushed what, and which files changed.
    # Anybody who can push writes what the model reads, so it gets no tools.
    toolsets: []
    deliver: origin
