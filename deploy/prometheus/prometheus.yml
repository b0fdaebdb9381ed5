rule_files:
  - rules.yml

scrape_configs:
  - job_name: cellwatch
    scrape_interval: 1m
    scheme: https
    metrics_path: /cellwatch/metrics
    authorization:
      # cellwatch token add prometheus --role viewer > cellwatch.token
      credentials_file: cellwatch.token
    static_configs:
      - targets: [cellwatch.example]
