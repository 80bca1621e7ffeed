# docker compose up --scale classify=3
# With the policy.toml in a folder: TONEDOWN_POLICY_DIR=examples docker compose up
# With a GPU: docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up
# With the review queue: TONEDOWN_MODERATOR_KEYS=NAME:KEY docker compose --profile desk up
# With Prometheus and Grafana: docker compose --profile monitoring up
name: tonedown

x-worker-image: &worker-image
  build: { context: ., dockerfile: deploy/worker.Dockerfile }
  volumes:
    # A folder, because the mount of a file keeps its old contents once an editor has replaced it.
    - { type: bind, source: "${TONEDOWN_POLICY_DIR:-./examples}", target: /policy, read_only: true, bind: { create_host_path: true } }
  environment: &services
    TONEDOWN_BROKERS: kafka:19092
    TONEDOWN_TRITON_URL: triton:8001
    TONEDOWN_REDIS_URL: redis://redis:6379/0
    TONEDOWN_POLICY: ${TONEDOWN_POLICY_DIR:+/policy/policy.toml}
    TONEDOWN_CHANNEL_FIELD: ${TONEDOWN_CHANNEL_FIELD:-}
    TONEDOWN_AUTHOR_FIELD: ${TONEDOWN_AUTHOR_FIELD:-}
    TONEDOWN_THREAD_FIELD: ${TONEDOWN_THREAD_FIELD:-}
    TONEDOWN_STRATEGIES: ${TONEDOWN_STRATEGIES:-}
    TONEDOWN_LANGUAGES: ${TONEDOWN_LANGUAGES:-}
    TONEDOWN_LLM_URL: ${TONEDOWN_LLM_URL:-}
    TONEDOWN_LLM_MODEL: ${TONEDOWN_LLM_MODEL:-}
    TONEDOWN_LLM_REQUEST: ${TONEDOWN_LLM_REQUEST:-}
    TONEDOWN_LLM_API_KEY: ${TONEDOWN_LLM_API_KEY:-}

x-agent: &agent
  <<: *worker-image
  restart: unless-stopped
  stop_grace_period: 35s
  depends_on:
    topics: { condition: service_completed_successfully }
    triton: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz', timeout=4)"]
    interval: 15s
    start_period: 30s

x-triton-image: &triton-image
  build: { context: ., dockerfile: deploy/triton.Dockerfile, target: server }
  volumes: ["models:/models"]
  environment: [TONEDOWN_MEMBERS, TONEDOWN_LANGUAGES, TONEDOWN_PRECISION, TONEDOWN_CPU_ENGINE, TONEDOWN_DEVICE, TONEDOWN_STRATEGIES, TONEDOWN_PIVOT, HF_TOKEN, HF_ENDPOINT, HTTPS_PROXY, NO_PROXY]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 30s
      start_period: 2m

  redis:
    image: redis:7.4.2-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    healthcheck: { test: [CMD, redis-cli, ping], interval: 5s }

  topics:
    <<: *worker-image
    command: [tonedown, topics, create]
    depends_on:
      kafka: { condition: service_healthy }

  models:
    <<: *triton-image
    command: [tonedown, models, build]

  triton: # needs 7 to 10 GB of memory, or two less with TONEDOWN_LANGUAGES=en
    <<: *triton-image
    restart: unless-stopped
    command: [tritonserver, --model-repository=/models, --disable-auto-complete-config, --exit-timeout-secs=5]
    shm_size: 1gb
    depends_on:
      models: { condition: service_completed_successfully }
    healthcheck:
      # Compose restarts only what has exited, so a server with a dead model is stopped.
      test: [CMD-SHELL, "tonedown models probe || { [ $$? = 3 ] && kill 1; false; }"]
      interval: 15s
      timeout: 30s
      start_period: 5m

  classify:
    <<: *agent
    command: [tonedown, worker, --role, classify]

  rewrite:
    <<: *agent
    command: [tonedown, worker, --role, rewrite]

  api:
    <<: *agent
    command: [tonedown, serve]
    ports: ["127.0.0.1:${TONEDOWN_API_PORTS:-8470}:8470"] # to scale it, set that to a range, such as 8470-8479
    environment:
      <<: *services
      TONEDOWN_API_HOST: 0.0.0.0
      TONEDOWN_API_KEYS: ${TONEDOWN_API_KEYS:-}
      TONEDOWN_API_SERVER_KEYS: ${TONEDOWN_API_SERVER_KEYS:-}
      TONEDOWN_API_RECORD: ${TONEDOWN_API_RECORD:-}
      TONEDOWN_MODERATOR_KEYS: ${TONEDOWN_MODERATOR_KEYS:-}
      TONEDOWN_HELP_URL: ${TONEDOWN_HELP_URL:-}
      TONEDOWN_API_PUBLIC_URL: ${TONEDOWN_API_PUBLIC_URL:-}
      TONEDOWN_API_ALLOW_ANONYMOUS: "true" # only the host's loopback and these services reach it
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8470/healthz', timeout=4)"]
      interval: 15s
      start_period: 30s

  postgres:
    image: postgres:17.6-alpine
    profiles: [desk]
    restart: unless-stopped
    volumes: ["desk:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: tonedown
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-tonedown} # only these services reach it
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, tonedown], interval: 5s }

  desk:
    <<: *agent
    profiles: [desk]
    command: [tonedown, desk]
    ports: ["127.0.0.1:${TONEDOWN_DESK_PORTS:-8480}:8480"] # to scale it, set that to a range, such as 8480-8489
    depends_on:
      topics: { condition: service_completed_successfully }
      postgres: { condition: service_healthy }
    environment:
      <<: *services
      PGPASSWORD: *password
      TONEDOWN_DESK_DB: postgresql://tonedown@postgres/tonedown
      TONEDOWN_DESK_HOST: 0.0.0.0
      TONEDOWN_DESK_PUBLIC_URL: ${TONEDOWN_DESK_PUBLIC_URL:-}
      TONEDOWN_DESK_RETENTION_DAYS: ${TONEDOWN_DESK_RETENTION_DAYS:-}
      TONEDOWN_DESK_USER_HEADER: ${TONEDOWN_DESK_USER_HEADER:-}
      TONEDOWN_DESK_TRUSTED_PROXIES: ${TONEDOWN_DESK_TRUSTED_PROXIES:-}
      TONEDOWN_MODERATOR_KEYS: ${TONEDOWN_MODERATOR_KEYS:-}
      TONEDOWN_WEBHOOK_URL: ${TONEDOWN_WEBHOOK_URL:-}
      TONEDOWN_WEBHOOK_SECRET: ${TONEDOWN_WEBHOOK_SECRET:-}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8480/healthz', timeout=4)"]
      interval: 15s
      start_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json
    volumes:
      - ./deploy/monitoring/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/dashboard.json:ro

volumes:
  desk:
  kafka:
  models:
