# `docker compose up -d` needs no edit. Your own changes go in docker-compose.override.yml: see docs/deploy.md.
name: wakeline

# Each folder is at the same path inside as on the machine.
x-folders:
  - &state state:/run/wakeline
  - &home ${WAKELINE_HOME:-${HOME}/.wakeline}:${WAKELINE_HOME:-${HOME}/.wakeline}
  - &yours-to-read ${HOME}:${HOME}:ro
  - &tmp-to-read /tmp:/tmp:ro

# With `restart`, an upgrade stops a service before it replaces Redis, and not after.
x-after-redis: &after-redis
  redis: {condition: service_started, restart: true}

x-health: &health
  test: [CMD, wakeline-health, service]
  interval: ${WAKELINE_HEALTH_INTERVAL:-30s}
  timeout: 20s
  retries: 3
  start_period: 2m

x-environment: &environment
  HOME: ${HOME}
  WAKELINE_HOME: ${WAKELINE_HOME:-${HOME}/.wakeline}
  TMPDIR: /run/own
  WAKELINE_APART: ${WAKELINE_APART:-0}
  WAKELINE_CONTAINED: "1"
  WAKELINE_SUPERVISED: "1"
  WAKELINE_HEALTH_FILE: /run/own/health
  WAKELINE_SPARE_SOCKET: /run/wakeline/redis.sock
  # These are passed on if you have set them.
  TZ:
  WAKELINE_ALLOWED_HOSTS:
  WAKELINE_BASE_PATH:
  WAKELINE_BASE_IMAGE:
  WAKELINE_HOOKS_PORT:
  WAKELINE_HOOKS_URL:
  WAKELINE_MACHINE:
  WAKELINE_QUEUES:
  WAKELINE_TOKEN:

x-service: &service
  image: ${WAKELINE_IMAGE:-wakeline:local}
  pull_policy: never
  restart: unless-stopped
  environment: *environment
  volumes: [*state, *home]
  healthcheck: *health
  stop_grace_period: 25s
  read_only: true
  tmpfs: [/run/own]
  # Enough to become you, which is the first thing that each does.
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID, DAC_OVERRIDE]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

services:
  prepare:
    <<: *service
    build:
      context: .
      dockerfile: deploy/Dockerfile
      network: host
      args:
        BASE_IMAGE: ${WAKELINE_BASE_IMAGE:-debian:stable-slim}
    entrypoint: [wakeline-prepare]
    restart: "no"
    healthcheck: {disable: true}
    network_mode: none
    cap_add: [CHOWN, FOWNER, DAC_OVERRIDE]
    volumes: [*state, *home, "${HOME}:/machine/home:ro", "/etc:/machine/etc:ro"]

  # It listens on a socket in the home, and on no port until `wakeline worker invite` opens one.
  redis:
    <<: *service
    command: [redis]
    network_mode: host
    healthcheck:
      <<: *health
      test: [CMD, wakeline-health, redis]
    stop_grace_period: ${WAKELINE_STOP_GRACE:-55s}
    depends_on:
      prepare: {condition: service_completed_successfully}

  # The next three are on the machine's network, so that 127.0.0.1 in your settings means the machine.
  # To save memory, `beat` also runs the bridge and the dashboard's server, unless WAKELINE_APART is 1.
  beat:
    <<: *service
    command: [beat]
    network_mode: host
    volumes: [*state, *home, *yours-to-read, *tmp-to-read]
    stop_grace_period: 55s
    depends_on: *after-redis

  bridge:
    <<: *service
    command: [bridge]
    scale: ${WAKELINE_APART:-0}
    network_mode: host
    depends_on: *after-redis

  worker:
    <<: *service
    command: [worker]
    network_mode: host
    volumes:
      - *state
      - *home
      - ${HOME}:${HOME}
      - /tmp:/tmp
      - ${WAKELINE_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    # Keep it 25 s above `worker.grace`.
    stop_grace_period: ${WAKELINE_STOP_GRACE:-55s}
    depends_on:
      <<: *after-redis
      # The worker stops first, so that the messages of its last runs are sent.
      beat: {condition: service_started}
      bridge: {condition: service_started}

  # It has the ports and a network of its own. Unless WAKELINE_APART is 1, the server behind them runs in `beat`.
  dashboard:
    <<: *service
    command: [serve, --host, 0.0.0.0, --port, "${WAKELINE_PORT:-8750}"]
    ports:
      - "127.0.0.1:${WAKELINE_PORT:-8750}:${WAKELINE_PORT:-8750}"
      # Without WAKELINE_HOOKS_PORT, Docker picks a free port here, and nothing listens behind it.
      - "${WAKELINE_HOOKS_HOST:-127.0.0.1}:${WAKELINE_HOOKS_PORT:-}:${WAKELINE_HOOKS_PORT:-9}"
    volumes: [*state, *home, *yours-to-read, *tmp-to-read]
    healthcheck:
      <<: *health
      test: [CMD, wakeline-health, http, "${WAKELINE_PORT:-8750}", /healthz]
    depends_on: *after-redis

  flower:
    <<: *service
    profiles: [flower]
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:${WAKELINE_FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *health
      test: [CMD, wakeline-health, http, "5555", /healthcheck]
    depends_on: *after-redis

volumes:
  # Nothing in it needs a backup: all data is in the home.
  state:
