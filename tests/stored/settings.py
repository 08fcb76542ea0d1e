"""The config.yaml files of the home that make.py stores."""

HOME_SETTINGS = """\
model: {default: small, provider: openai, base_url: 'http://model.invalid/v1'}
dashboard: {url: 'http://wakeline.invalid'}
delivery: {digest: ['07:10', '18:00']}
"""

# The profile `work` has these. None of its jobs runs, so nothing here is ever started or reached.
EVERY_SETTING = """\
timezone: Asia/Tokyo
default_queue: any
locks: {gpu: 2}
sandbox:
  runtime: container
  allow_host: true
  image: debian:13
  python: python3
  allowed_dirs: [/srv]
  allowed_volumes: [app_*]
  allow_exec: [app/db]
  allow_root: true
  labels: true
  user: '1000:1000'
  memory: 1g
  cpus: 2
  processes: 256
worker: {concurrency: 8, agent_concurrency: 2, chat_concurrency: 3, grace: 1m}
retention: {days: 90, runs_per_job: 500, output: 64m, log: 32m, files: 1g}
delivery:
  home: webhook:http://hooks.invalid/home
  quiet_hours: 22:00-08:00
  digest: ['08:00']
  group_alerts: 1m
  retry_for: 1d
  alert_to: webhook:http://hooks.invalid/alerts
  alert_after: 2
attachments: {max_files: 5, max_size: 10m, link_life: 1d}
dashboard: {url: 'http://work.invalid'}
monitor: {url: 'http://monitor.invalid/', every: 5m}
audit: {grace: 20m}
backups: {every: 1d, keep: 14, folder: /srv/backups, workspace: false}
model:
  default: big
  provider: openai
  base_url: http://model.invalid/v1
  api_key: ${MODEL_KEY}
  api: responses
  reasoning: low
  extra: {temperature: 0.2}
  max_tokens: 2000
  price: {input: 1, output: 4, cache_read: 0.1, cache_write: 1.5}
  fallbacks: [small]
  retries: 2
  retry_delay: 2s
  request_timeout: 1m
agent:
  toolsets: [web, file]
  max_requests: 20
  manage_jobs: true
  require_approval: [terminal]
  dangerous_commands: ask
  allow: {host: true, dirs: [/srv], containers: [app/db], env: [LANG], targets: [local]}
  private_addresses: [nas.invalid]
  search: {provider: searxng, url: 'http://search.invalid', api_key: '${MODEL_KEY}'}
  transcription: {base_url: 'http://voice.invalid/v1', model: tiny, api_key: '${MODEL_KEY}', language: de}
budget: {run_tokens: 50k, run_cost: 0.5, daily_tokens: 500k, daily_cost: 2, monthly_tokens: 5000k, monthly_cost: 20}
mcp_servers:
  notes: {command: made-up-server, args: [-v], env: {A: b}, cwd: /srv, enabled: false, tools: {include: [read]}}
  tickets:
    transport: http
    url: http://mcp.invalid/
    headers: {X-Team: ops}
    timeout: 1m
    connect_timeout: 10s
    tools: {exclude: [delete_*]}
plugins: {enabled: [shout], disabled: [shout], memory: {provider: file}, entries: {shout: {settings: {times: 2}}}}
pulse:
  idle_gap: 30s
  min_gap: 2m
  tick: 10s
  max_lifetime_days: 7
  max_wakes_per_day: 12
  quiet_hours: 23:00-07:00
  history: 20000
"""
