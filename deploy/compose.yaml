# Parley, Temporal and PostgreSQL on one host. See docs/guides/docker.md.
name: parley

x-parley: &parley
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  env_file: .env
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    PARLEY_DATABASE_URL: postgres://parley:${POSTGRES_PASSWORD:?}@postgres:5432/parley
    PARLEY_SERVICE_KEY: ${PARLEY_SERVICE_KEY:?}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, parley]
      interval: 2s
      retries: 30

  # Temporal's single-process server, on a file. In production, point TEMPORAL_ADDRESS at a cluster.
  temporal:
    image: &temporal-image temporalio/temporal:1.7.0
    restart: unless-stopped
    command: server start-dev --ip 0.0.0.0 --port 7233 --ui-port 8233 --db-filename /home/temporal/temporal.db
    volumes: [temporal:/home/temporal]
    ports: ['127.0.0.1:8233:8233']
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default, --address, '127.0.0.1:7233']
      interval: 2s
      retries: 30

  # The server would otherwise forget a closed workflow after a day.
  retention:
    image: *temporal-image
    command: operator namespace update --namespace default --retention 90d --address temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  setup:
    <<: *parley
    command: setup
    depends_on:
      postgres: { condition: service_healthy }
      retention: { condition: service_completed_successfully }

  worker:
    <<: *parley
    command: worker --health-port 7471
    restart: unless-stopped
    # The longest `timeoutS` of any action, and at least 30 s, plus 5 s.
    stop_grace_period: 35s
    depends_on:
      setup: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7471/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

  api:
    <<: *parley
    command: api --host 0.0.0.0 --port 7470
    restart: unless-stopped
    ports: ['127.0.0.1:7470:7470']
    depends_on:
      setup: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7470/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

volumes:
  postgres:
  temporal:
