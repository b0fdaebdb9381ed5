# promtool test rules rules_test.yml
rule_files: [rules.yml]
tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="cellwatch"}', values: '1x1800'}
      - {series: 'cellwatch_job_last_run_timestamp_seconds{name="sync"}', values: '0+60x1800'}
      - {series: 'cellwatch_job_last_run_timestamp_seconds{name="train"}', values: '0x1800'}
      - {series: 'cellwatch_source_up{source="daily"}', values: '1x1800'}
      - {series: 'cellwatch_cells{condition="stale"}', values: '3x1800'}
      - {series: 'cellwatch_cells{condition="F"}', values: '297x1800'}
      - {series: 'cellwatch_job_failed{name="sync"}', values: '0x1800'}
      - {series: 'cellwatch_job_last_success_timestamp_seconds{name="backup"}', values: '0x1439 86400x360'}
      - {series: 'cellwatch_undelivered_notifications', values: '0x1800'}
      - {series: 'cellwatch_model_age_seconds', values: '0+60x1800'}
    promql_expr_test:
      - {expr: 'count(count_over_time(ALERTS[30h]))', eval_time: 30h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="cellwatch"}', values: '0x1800'}
      - {series: 'cellwatch_job_last_run_timestamp_seconds{name="sync"}', values: '0x1800'}
      - {series: 'cellwatch_source_up{source="daily"}', values: '0x1800'}
      - {series: 'cellwatch_cells{condition="stale"}', values: '100x1800'}
      - {series: 'cellwatch_cells{condition="stopped"}', values: '200x1800'}
      - {series: 'cellwatch_job_failed{name="sync"}', values: '1x1800'}
      - {series: 'cellwatch_job_last_success_timestamp_seconds{name="backup"}', values: '0x1800'}
      - {series: 'cellwatch_undelivered_notifications', values: '2x1800'}
      - {series: 'cellwatch_model_age_seconds', values: '2592000+60x1800'}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30h
        exp_samples: [{labels: '{}', value: 8}]
