# Copy env.example to .env, fill it in, and run `docker compose up --build --detach` in this directory.
name: support-agent

x-agent: &agent
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgresql://agent:${POSTGRES_PASSWORD}@postgres/agent
    REDIS_URL: redis://redis:6379/0
  volumes: [home:/data]
  init: true
  cap_drop: [ALL]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *agent
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *agent
    command: [web, --host=0.0.0.0]
    # Only the TLS proxy on this host may reach it, because its X-Forwarded headers are believed.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz/web', timeout=3)"]
      start_period: 30s

  turns:
    <<: *agent
    command: [worker, turns]

  actions:
    <<: *agent
    command: [worker, actions]

  beat:
    <<: *agent
    command: [beat]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: agent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the first start runs a temporary server that listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agent]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    # It only wakes workers up, so there is nothing to keep.
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  home:
  postgres:
