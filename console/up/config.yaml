# Wakeline's settings. Edits apply without a restart, except those under `worker`.
# A line that starts with # shows a default. Secrets belong in .env, beside this file.

# The zone of new jobs. Each job keeps the zone that it was made in.
# timezone: $zone

# The queue of new jobs that name none. With `any`, machines that have joined run them too.
# default_queue: default

sandbox:
  runtime: $runtime  # where jobs run unless they ask: container or host
  # allow_host: false  # may a job ask for the host, when the default is container?
  # image: null        # default: Wakeline's job image (bash, Python, git, curl, jq, ssh, rsync)
  # python: null       # what runs a .py script on the host; default: Wakeline's own Python
  # allowed_dirs: []   # for cwd and mounts, beside your home folder, /tmp and this folder
  # memory: 512m       # for each container, unless its job says otherwise
  # processes: 512

# For prompt jobs, `wakeline setup` adds a model here.

agent:
  dangerous_commands: ask  # before the agent runs a command such as `rm -rf`: ask, deny or allow

# worker:
#   concurrency: 16    # commands that run at once
#   agent_concurrency: 4
#   chat_concurrency: 4
#   grace: 30s         # how long running jobs get when a worker is stopped

# delivery:
#   home: null         # where alerts of `local` jobs go, such as telegram or webhook:URL
#   quiet_hours: null  # such as "22:00-08:00"
#   digest: []         # when jobs with `digest: true` report, such as ["08:00", "18:00"]
#   group_alerts: 30s  # alerts that follow another within this time become one message
#   retry_for: 2d      # how long a chat may be down before a message is dead
#   alert_to: null     # where the failures of all jobs go, if not where their results go
#   alert_after: 1     # how many failures in a row make an alert

# audit:
#   grace: 10m         # how late a run or a message may be before you are told

# pulse:
#   idle_gap: 15s      # a wake waits until its chat's user has not written or typed for this long
#   min_gap: 60s       # between two firings of one watcher
#   tick: 5s           # between two checks of a file or a process
#   max_lifetime_days: 14
#   max_wakes_per_day: 48
#   quiet_hours: null  # for wakes alone

# monitor:
#   url: null          # fetched while all is well, so that an outside monitor notices when it is not
#   every: 60s

# retention:
#   days: 30
#   runs_per_job: 1000
#   output: 256m       # of all runs of a profile together
