# Tells you if a nightly backup on another machine fails, or has not reported by 05:00.
# `wakeline cron hook nas-backup` prints the URL for that machine's crontab:
#   0 3 * * * log=$(backup.sh 2>&1); curl -fsS -o /dev/null --retry 5 --data-raw "$log" URL/$?
jobs:
  - id: nas-backup
    schedule: ping 0 3 * * *
    timeout: 2h
    deliver: origin
