# This machine has joined another, and gets its settings from there. A section here replaces the one from there.
# A line that starts with # shows a default. Secrets do not travel: put them in .env, beside this file.

sandbox:
  runtime: $runtime  # where jobs run unless they ask: container or host
  # allow_host: false  # may a job ask for the host, when the default is container?
  # allowed_dirs: []   # for cwd and mounts, beside your home folder, /tmp and this folder

# worker:
#   concurrency: 16    # commands that run at once
#   agent_concurrency: 4
#   grace: 30s         # how long running jobs get when a worker is stopped
