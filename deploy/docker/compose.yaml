# Needs STORE_PASSWORD=... in a file named .env beside this one.
name: cellwatch

x-cellwatch: &cellwatch
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  init: true
  env_file: .env
  volumes:
    - ./cellwatch.toml:/var/lib/cellwatch/cellwatch.toml:ro
    - files:/var/lib/cellwatch
  logging: &logging
    driver: local

x-after-init: &after-init
  restart: unless-stopped
  depends_on:
    init:
      condition: service_completed_successfully

services:
  store:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cellwatch
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?put STORE_PASSWORD in .env}
    volumes:
      - store:/var/lib/postgresql/data
    logging: *logging
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cellwatch]
      interval: 5s
      retries: 20

  init:
    <<: *cellwatch
    command: [init]
    depends_on:
      store:
        condition: service_healthy

  pages:
    <<: [*cellwatch, *after-init]
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: [*cellwatch, *after-init]
    command: [worker]

volumes:
  store:
  files: # the nightly backups
