# The demo: Envoy with the filter on 127.0.0.1:8080, in front of an echo service.
#
#   docker compose up --build --wait
#   docker compose exec tokengate tokengate issue --subject alice
#
# With "--profile monitoring", Grafana is on 127.0.0.1:3000 and Prometheus on 127.0.0.1:9090.

x-confined: &confined
  cap_drop: [ALL]
  read_only: true
  security_opt: ["no-new-privileges:true"]

services:
  envoy:
    <<: *confined
    build: {context: ., target: envoy}
    # A filter cannot read files, so the key reaches it through Envoy's environment.
    entrypoint: [sh, -euc]
    command:
      - |
        TOKENGATE_FILTER_KEY=$$(cat /secrets/filter/key)
        export TOKENGATE_FILTER_KEY
        exec envoy --config-path /etc/envoy/envoy.yaml --config-yaml "$$(cat /etc/envoy/envoy-stats.yaml)" \
          --concurrency 2 --disable-hot-restart
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["filter-key:/secrets/filter:ro"]
    depends_on:
      tokengate: {condition: service_healthy}
      upstream: {condition: service_started}

  tokengate:
    <<: *confined
    build: {context: ., target: tokengate}
    command: [serve]
    environment:
      TOKENGATE_REDIS: redis://redis:6379
      TOKENGATE_LISTEN: 0.0.0.0:8081
      TOKENGATE_ISSUER: http://127.0.0.1:8081
      TOKENGATE_ADMIN_LISTEN: 0.0.0.0:8082
      TOKENGATE_FILTER_LISTEN: 0.0.0.0:8083
      TOKENGATE_SECRET_FILE: /secrets/service/secret
      TOKENGATE_ADMIN_KEY_FILE: /secrets/service/admin-key
      TOKENGATE_FILTER_KEY_FILE: /secrets/filter/key
    ports: ["127.0.0.1:8081:8081", "127.0.0.1:8082:8082"]
    networks: [default, store]
    volumes:
      - service-secrets:/secrets/service:ro
      - filter-key:/secrets/filter:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8082/readyz"]
      interval: 2s
      retries: 15
    depends_on:
      redis: {condition: service_healthy}
      secrets: {condition: service_completed_successfully}

  upstream:
    <<: *confined
    build: {context: ., target: tokengate}
    command: [echo, --listen, "0.0.0.0:8000"]

  redis:
    <<: *confined
    image: redis:8.2
    user: redis
    # An evicted or forgotten revocation would bring a token back to life.
    command: [redis-server, --maxmemory, 1gb, --maxmemory-policy, noeviction, --appendonly, "yes", --appendfsync, always]
    networks: [store]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 15

  # Makes each secret once. What a container may read is decided by the volumes it mounts.
  secrets:
    <<: *confined
    build: {context: ., target: tokengate}
    entrypoint: [sh, -euc]
    command:
      - |
        for file in /secrets/service/secret /secrets/service/admin-key /secrets/filter/key; do
          [ -s "$$file" ] && continue
          od -v -A n -N 32 -t x1 /dev/urandom | tr -d ' \n' >"$$file.new"
          mv "$$file.new" "$$file"
        done
    network_mode: none
    volumes:
      - service-secrets:/secrets/service
      - filter-key:/secrets/filter

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.3.1
    environment:
      # There is no account, and so no default password. A visitor may only look.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tokengate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    tmpfs: [/tmp]
    volumes:
      - ./deploy/monitoring/grafana/datasource.yml:/etc/grafana/provisioning/datasources/tokengate.yml:ro
      - ./deploy/monitoring/grafana/provider.yml:/etc/grafana/provisioning/dashboards/tokengate.yml:ro
      - ./deploy/monitoring/grafana/dashboard.json:/etc/grafana/dashboards/tokengate.json:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

networks:
  # Redis has no password, so only the control service shares its network.
  store: {internal: true}

volumes:
  filter-key:
  grafana:
  prometheus:
  redis:
  service-secrets:
