# Put the variables in deploy/.env. docs/production.md lists them.
name: hitl-desk

x-desk: &desk
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    # To serve your own graphs, name the folder that holds langgraph.json:
    # additional_contexts:
    #   project: ../../my-project
  # Everything in the file reaches the processes, your graphs' own keys included.
  env_file: .env
  environment:
    HITL_URL: ${HITL_URL:?the address that people will open}
    HITL_SECRET_KEY: ${HITL_SECRET_KEY:?make one with openssl rand -hex 32}
    HITL_DATABASE_URL: postgresql://hitl:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/hitl
    HITL_REDIS_URL: redis://redis
    HITL_DRAIN_SECONDS: 20
  # A run may go on in another worker, which must find the files that it wrote.
  volumes:
    - data:/data
  init: true
  # Above HITL_DRAIN_SECONDS plus the 5 seconds in which a worker hands back its runs.
  stop_grace_period: 35s
  restart: unless-stopped

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: hitl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which opens only once the first start has finished setting up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hitl]
      interval: 5s
      retries: 12
    restart: unless-stopped

  redis:
    image: redis:7
    # It only passes notices on, and has nothing to keep.
    command: [redis-server, --save, ""]
    restart: unless-stopped

  web:
    <<: *desk
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      # For a proxy on this machine.
      - 127.0.0.1:8000:8000
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}

  worker:
    <<: *desk
    command: [worker]
    # It serves no HTTP. /readyz and /metrics count the live workers.
    healthcheck: {disable: true}
    deploy: {replicas: 2}
    depends_on:
      # The server migrates the database.
      web: {condition: service_healthy}

volumes:
  data:
  postgres:
