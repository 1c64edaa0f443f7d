# Two replicas behind nginx, with one PostgreSQL. See docs/deployment.md.
# Untested: this file has not been run.
x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Containerfile
  environment:
    # The database is on a network that only these containers join. Anywhere else, leave `sslmode` out.
    DATABASE_URL: postgres://remit:${POSTGRES_PASSWORD:?}@postgres/remit?sslmode=disable
    REMIT_KEY: ${REMIT_KEY:?}
    REMIT_HOST_KEY: ${REMIT_HOST_KEY:?}
    REMIT_APPROVER_KEY: ${REMIT_APPROVER_KEY:?}
  volumes:
    - ./config:/etc/remit:ro
  networks: [default, store]
  cap_drop: [ALL]
  # Longer than `shutdown_grace`.
  stop_grace_period: 40s
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  remit-1: *replica
  remit-2: *replica

  nginx:
    image: docker.io/library/nginx:stable
    ports:
      - 127.0.0.1:8443:8443
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro
    restart: unless-stopped
    depends_on:
      remit-1:
        condition: service_healthy
      remit-2:
        condition: service_healthy

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: remit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - store:/var/lib/postgresql/data
    networks: [store]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, remit]
      interval: 2s
      retries: 30

networks:
  store:
    internal: true

volumes:
  store:
