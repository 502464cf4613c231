# Prometheus for the Compose profile "monitoring".

global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: tokengate
    static_configs:
      - targets: ["tokengate:8082"]

  - job_name: envoy
    metrics_path: /stats/prometheus
    static_configs:
      - targets: ["envoy:9902"]
