# A whole cluster on one machine. docs/cluster.md explains it; your own settings go in .env.
name: plumewatch

x-plumewatch: &plumewatch
  image: plumewatch:local
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: [{ path: .env, required: false }]
  environment: &settings
    PLUMEWATCH_DATA: /data
    PLUMEWATCH_SECRET_KEY_FILE: /secrets/key
    PLUMEWATCH_LOG_FORMAT: ${PLUMEWATCH_LOG_FORMAT:-json}
    DATABASE_URL: postgres://plumewatch@postgres:5432/plumewatch
    # A proxy on the host arrives from the gateway. Untrusted, it would make all its clients one address.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.29.84.1}
    PGPASSFILE: /secrets/pgpass
    REDIS_URL: redis://valkey:6379/0
    PLUMEWATCH_BUCKET: plumewatch
    AWS_ENDPOINT_URL: http://seaweedfs:8333
    AWS_ACCESS_KEY_ID: plumewatch
    AWS_SECRET_ACCESS_KEY_FILE: /secrets/s3
  volumes: [data:/data, "secrets:/secrets:ro"]
  networks: [default, inner]
  logging: &logging { driver: local }
  depends_on:
    postgres: { condition: service_healthy }
    valkey: { condition: service_started }
    seaweedfs: { condition: service_started }

x-store: &store
  restart: unless-stopped
  networks: [inner]
  logging: *logging
  depends_on:
    secrets: { condition: service_completed_successfully }

services:
  web:
    <<: *plumewatch
    command: plumewatch web --host 0.0.0.0 --port 8000 --processes ${PLUMEWATCH_WEB_PROCESSES:-2}
    ports: ["${PLUMEWATCH_BIND:-127.0.0.1}:${PLUMEWATCH_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 2m

  worker:
    <<: *plumewatch
    command: plumewatch worker
    deploy:
      replicas: ${PLUMEWATCH_WORKERS:-1}

  gpu-worker:
    <<: *plumewatch
    profiles: [gpu]
    build: { context: ., target: gpu }
    image: plumewatch-gpu:local
    command: plumewatch worker --threads 8
    # Training hands its samples over through shared memory.
    shm_size: 4gb
    environment:
      <<: *settings
      PLUMEWATCH_RUNTIME: cuda
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  scheduler:
    <<: *plumewatch
    command: plumewatch scheduler

  sources:
    <<: *plumewatch
    command: plumewatch sources --host 0.0.0.0
    environment:
      <<: *settings
      # Passive FTP names the address to send a file to, and no camera can reach the container's own.
      PLUMEWATCH_FTP_ADDRESS: ${PLUMEWATCH_FTP_ADDRESS:-${PLUMEWATCH_FTP_BIND:-${PLUMEWATCH_BIND:-127.0.0.1}}}
    ports:
      - ${PLUMEWATCH_FTP_BIND:-${PLUMEWATCH_BIND:-127.0.0.1}}:2121:2121
      - ${PLUMEWATCH_FTP_BIND:-${PLUMEWATCH_BIND:-127.0.0.1}}:21210-21309:21210-21309

  # It also builds the image that the others run.
  secrets:
    build: .
    image: plumewatch:local
    pull_policy: never
    command: python -m plumewatch.platform.compose_secrets /secrets
    volumes: [secrets:/secrets]
    network_mode: none

  # SeaweedFS acknowledges what it has not synced, so the file system is told to sync every write to its volume.
  sync-frames:
    image: plumewatch:local
    pull_policy: never
    user: root
    command: [sh, -c, "chattr -R +S /frames || echo 'Frames are not synced here. See docs/cluster.md.' >&2"]
    volumes: [frames:/frames]
    network_mode: none
    depends_on:
      secrets: { condition: service_completed_successfully }

  postgres:
    <<: *store
    image: postgres:17
    command: postgres -c max_connections=300 -c shared_buffers=1GB -c max_wal_size=4GB
    shm_size: 1gb
    environment:
      POSTGRES_USER: plumewatch
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes: [postgres:/var/lib/postgresql/data, "secrets:/secrets:ro"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=plumewatch]
      interval: 3s
      retries: 40

  # It holds only wake-ups, so it saves nothing.
  valkey:
    <<: *store
    image: valkey/valkey:9
    command: [valkey-server, --port, "6379", --save, "", --protected-mode, "no"]

  # Only its S3 port asks for a key, so only that one leaves the container.
  seaweedfs:
    <<: *store
    image: chrislusf/seaweedfs:4.18
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false -volume.max=0
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0 -s3.config=/secrets/s3.json
    volumes: [frames:/data, "secrets:/secrets:ro"]
    depends_on:
      sync-frames: { condition: service_completed_successfully }

networks:
  default:
    ipam: { config: [{ subnet: 172.29.84.0/24, gateway: 172.29.84.1 }] }
  inner: { internal: true }

volumes:
  data:
  frames:
  postgres:
  secrets:
