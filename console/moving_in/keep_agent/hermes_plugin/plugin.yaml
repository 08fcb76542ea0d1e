name: wakeline
version: "1"
description: Wakes, /pulse and scheduled jobs from Wakeline, and its messages on every platform.
provides_tools: [pulse, wakeline_cronjob, wakeline_runs]
