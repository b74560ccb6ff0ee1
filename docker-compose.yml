# docs/guides/service.md says how to use this.
x-roughmine: &roughmine
  build: .
  user: "1000:1000"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  configs: [{ source: roughmine, target: /etc/roughmine.toml }]

x-environment: &environment
  ROUGHMINE_BROKER: redis://redis:6379/0
  ROUGHMINE_CONFIG: /etc/roughmine.toml
  ROUGHMINE_TOKEN: ${ROUGHMINE_TOKEN:?put a long random ROUGHMINE_TOKEN in a file named .env}

services:
  redis:
    image: redis:8-alpine
    # Jobs are in the database, so Redis keeps nothing.
    command: ["redis-server", "--save", "", "--appendonly", "no"]
    user: redis
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 10s

  server:
    <<: *roughmine
    command: ["roughmine", "serve", "--host", "0.0.0.0", "--port", "8765"]
    environment: *environment
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["data:/data"]
    stop_grace_period: 1m
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      # Unlike urllib, urllib3 asks no proxy that the environment names.
      test: ["CMD", "python", "-c", "import urllib3; assert urllib3.request('GET', 'http://127.0.0.1:8765/health').status == 200"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *roughmine
    command: ["roughmine", "worker", "--concurrency", "1"]
    environment:
      <<: *environment
      ROUGHMINE_URL: http://server:8765
    depends_on:
      server: { condition: service_healthy }
    healthcheck:
      test: ["CMD", "roughmine", "worker", "--check"]
      interval: 30s
      start_period: 30s

  s3:
    profiles: [s3]
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for keys, so the others stay on the container's own loopback.
    command: ["server", "-dir=/data", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=0.0.0.0", "-s3.port=8333",
              "-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=0"]
    environment:
      AWS_ACCESS_KEY_ID: lake-access-key
      AWS_SECRET_ACCESS_KEY: ${ROUGHMINE_S3_KEY:-${ROUGHMINE_TOKEN}}
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["lake:/data"]
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]

configs:
  roughmine:
    content: |
      [locations.lake]
      url = "s3://lake"
      endpoint = "http://s3:8333"
      region = "us-east-1"
      access_key = "lake-access-key"
      secret_key = "${ROUGHMINE_S3_KEY:-${ROUGHMINE_TOKEN}}"
      write = true

volumes:
  data:
  lake:
