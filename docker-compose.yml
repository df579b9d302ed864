name: handoffd

services:
  handoffd:
    build: .
    environment:
      DATABASE_URL: postgres://handoffd@postgres/handoffd
      # Apart from the URL, so that it needs no percent-encoding.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:-handoffd}
      # Unset, the first start writes new keys to /data/keys.env.
      HANDOFFD_ADMIN_KEY: ${HANDOFFD_ADMIN_KEY:-}
      # Unset, it is made as /data/secret.key, but only beside keys.env. So set it if you set the admin key.
      HANDOFFD_SECRET_KEY: ${HANDOFFD_SECRET_KEY:-}
      HANDOFFD_OLD_SECRET_KEY: ${HANDOFFD_OLD_SECRET_KEY:-}
      HANDOFFD_ALLOW_TARGETS: ${HANDOFFD_ALLOW_TARGETS:-}
      HANDOFFD_RETENTION: ${HANDOFFD_RETENTION:-}
      HANDOFFD_PUBLIC_URL: ${HANDOFFD_PUBLIC_URL:-http://127.0.0.1:${HANDOFFD_PORT:-8080}}
    ports:
      - "127.0.0.1:${HANDOFFD_PORT:-8080}:8080"
    networks: [default, database]
    volumes:
      - handoffd:/data
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, handoffd, health]
      interval: 5s
      timeout: 5s
      start_period: 30s
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17-bookworm
    # Terse errors leave out row values, which can quote a customer.
    command: [postgres, --shared_buffers=256MB, --max_wal_size=2GB, --log_error_verbosity=terse]
    environment:
      POSTGRES_USER: handoffd
      POSTGRES_PASSWORD: *password
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP: the image's set-up server answers on the socket before the real one is up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=handoffd]
      interval: 2s
      timeout: 5s
      start_period: 60s
    stop_grace_period: 60s
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  handoffd:
  postgres:
