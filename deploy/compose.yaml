# One server with PostgreSQL. docs/deployment.md says how to make the secrets.
name: milserve

services:
  milserve:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["50051:50051", "8080:8080"]
    environment:
      MILSERVED_STORE: /data/store
      MILSERVED_DATABASE: postgresql://milserve@postgres/milserve
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?see docs/deployment.md}
      MILSERVED_TLS_CERT: /run/secrets/tls.crt
      MILSERVED_TLS_KEY: /run/secrets/tls.key
      MILSERVED_TOKENS: /run/secrets/tokens
    secrets: [tls.crt, tls.key, tokens]
    volumes: [store:/data]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    # More than --shutdown-grace.
    stop_grace_period: 30s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: milserve
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, because the server that first fills the volume listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=milserve]
      interval: 2s
      retries: 30

secrets:
  tls.crt: {file: ~/.milserve/server/tls.crt}
  tls.key: {file: ~/.milserve/server/tls.key}
  tokens: {file: ~/.milserve/server/tokens}

volumes:
  store:
  database:
