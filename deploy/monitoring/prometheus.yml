# As deploy/compose uses it. Paths are relative to this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: viewkeeper
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["viewkeeper:8080"]
