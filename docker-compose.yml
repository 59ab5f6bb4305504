# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up --detach --wait
# docker compose exec service cdlcca keys
#
# To train on Dask, add to .env: COMPOSE_PROFILES=cluster and CDLCCA_SCHEDULER=tcp://scheduler:8786

x-cdlcca: &cdlcca
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  tmpfs: [/tmp]
  volumes: ["home:/data"]
  environment:
    CDLCCA_DATABASE_URL: postgresql://cdlcca@postgres:5432/cdlcca
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a password for PostgreSQL in .env, as the top of docker-compose.yml shows}
    CDLCCA_REDIS_URL: redis://redis:6379/0
    CDLCCA_API_KEY: ${CDLCCA_API_KEY:-}
    CDLCCA_ADMIN_KEY: ${CDLCCA_ADMIN_KEY:-}
    CDLCCA_SCHEDULER: ${CDLCCA_SCHEDULER:-}
    CDLCCA_REFRESH_SECONDS: ${CDLCCA_REFRESH_SECONDS:-}
    CDLCCA_RETRAIN_CRON: ${CDLCCA_RETRAIN_CRON:-0 3 * * *}
  depends_on:
    postgres: {condition: service_healthy}
  logging:
    driver: local  # which rotates; the service logs every request

x-pace: &pace {interval: 5s, timeout: 10s, start_period: 60s}

x-dask-health: &dask-health
  <<: *pace
  test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8787/health')"]

services:
  service:
    <<: *cdlcca
    command: [serve, --host, 0.0.0.0, --workers, "2", --no-trainer]
    ports: ["127.0.0.1:${CDLCCA_PORT:-8000}:8000"]

  trainer:
    <<: *cdlcca
    command: [worker, --heartbeat, /tmp/heartbeat]
    healthcheck:
      <<: *pace
      test: [CMD-SHELL, "find /tmp/heartbeat -newermt '30 seconds ago' | grep -q ."]

  # Whoever reaches Dask's ports can run any code on its workers, so they are never published.
  scheduler:
    <<: *cdlcca
    profiles: [cluster]
    entrypoint: [dask]
    command: [scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    healthcheck: *dask-health

  dask-worker:
    <<: *cdlcca
    profiles: [cluster]
    entrypoint: [dask]
    command:
      [worker, "tcp://scheduler:8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787", --local-directory, /data/dask]
    healthcheck: *dask-health
    deploy: {replicas: 2}

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: cdlcca
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cdlcca]
      interval: 2s
      start_period: 60s

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    # A cache alone: nothing is saved, and the oldest entries make room.
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

volumes:
  home:
  database:
