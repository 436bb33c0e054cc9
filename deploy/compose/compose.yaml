# The whole pipeline on one machine, for trials: the logistics example from PostgreSQL to a Grafana dashboard.
#   export PASSWORD=$(openssl rand -hex 16) && docker compose --file deploy/compose/compose.yaml up
# PASSWORD is that of PostgreSQL, of viewkeeper's two listeners and of Grafana's admin.
name: viewkeeper

x-built-here: &built-here
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_PASSWORD: ${PASSWORD:?set it to 16 or more letters and digits}
      POSTGRES_INITDB_ARGS: --locale=C.UTF-8
    volumes:
      - ../../schemas/logistics/tables.sql:/docker-entrypoint-initdb.d/1-tables.sql:ro
      - ./rows.sql:/docker-entrypoint-initdb.d/2-rows.sql:ro
      - postgres:/var/lib/postgresql/data
    ports: ["127.0.0.1:15432:5432"]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 2s, retries: 60}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:9092"]
      interval: 10s
      retries: 30

  connect:
    image: quay.io/debezium/connect:3.7
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-statuses
      CONNECT_CONFIG_PROVIDERS: env
      CONNECT_CONFIG_PROVIDERS_ENV_CLASS: org.apache.kafka.common.config.provider.EnvVarConfigProvider
      SOURCE_PASSWORD: ${PASSWORD}

  # Installs the triggers and registers the connector. It may run any number of times.
  set-up:
    <<: *built-here
    depends_on:
      postgres: {condition: service_healthy}
      connect: {condition: service_started}
    entrypoint: [/set-up, "postgresql://postgres@postgres/postgres", "http://connect:8083"]
    environment:
      PGPASSWORD: ${PASSWORD}
    volumes: ["./set-up:/set-up:ro"]

  viewkeeper:
    <<: *built-here
    depends_on:
      set-up: {condition: service_completed_successfully}
    command: [run]
    environment:
      VIEWKEEPER_SCHEMA: /schema
      VIEWKEEPER_DATA: /var/lib/viewkeeper/data
      VIEWKEEPER_BROKERS: kafka:9092
      VIEWKEEPER_TOPICS: '^shop\.'
      VIEWKEEPER_LISTEN: 0.0.0.0:8080
      VIEWKEEPER_PG_LISTEN: 0.0.0.0:5433
      VIEWKEEPER_TOKEN: ${PASSWORD}
      VIEWKEEPER_PG_PASSWORD: ${PASSWORD}
    volumes:
      - ../../schemas/logistics:/schema:ro
      - views:/var/lib/viewkeeper
    read_only: true
    tmpfs: [/tmp]
    mem_limit: 512m
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:5433:5433"]
    healthcheck: {test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"], interval: 5s, start_period: 2m}

  prometheus:
    image: prom/prometheus:v3.5.0
    secrets: [token]
    volumes: ["../monitoring:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${PASSWORD}
    configs:
      - {source: datasource, target: /etc/grafana/provisioning/datasources/prometheus.yml}
      - {source: dashboards, target: /etc/grafana/provisioning/dashboards/viewkeeper.yml}
    volumes: ["../monitoring/dashboard.json:/dashboards/viewkeeper.json:ro"]
    ports: ["127.0.0.1:3000:3000"]

configs:
  datasource:
    content: |
      apiVersion: 1
      datasources: [{name: Prometheus, type: prometheus, access: proxy, url: "http://prometheus:9090"}]
  dashboards:
    content: |
      apiVersion: 1
      providers: [{name: viewkeeper, options: {path: /dashboards}}]

secrets:
  token: {environment: PASSWORD}

volumes:
  postgres:
  kafka:
  views:
