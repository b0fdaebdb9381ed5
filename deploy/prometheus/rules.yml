# Faults of the service, for plant IT. cellwatch itself announces the faults of cells.
groups:
  - name: cellwatch
    rules:
      - alert: CellwatchDown
        expr: up{job="cellwatch"} == 0 or absent(up{job="cellwatch"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "cellwatch does not answer, or cannot read its store."}

      # The sync runs every 5 minutes by default. Raise this if sync_minutes is over 30.
      - alert: CellwatchWorkerStopped
        expr: time() - max without (name) (cellwatch_job_last_run_timestamp_seconds) > 3600
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "No job has ended for an hour."}

      - alert: CellwatchHistorianDown
        expr: cellwatch_source_up == 0
        for: 30m
        labels: {severity: critical}
        annotations: {summary: "The historian {{ $labels.source }} cannot be read."}

      - alert: CellwatchDataStale
        expr: >
          sum without (condition) (cellwatch_cells{condition="stale"})
          > 0.5 * sum without (condition) (cellwatch_cells{condition!="stopped"})
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "Readings are overdue for more than half of the cells."}

      - alert: CellwatchJobFailing
        expr: cellwatch_job_failed == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "The job {{ $labels.name }} keeps failing."}

      - alert: CellwatchBackupOverdue
        expr: time() - cellwatch_job_last_success_timestamp_seconds{name="backup"} > 26 * 3600
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "There has been no good backup for over a day."}

      - alert: CellwatchNotificationsStuck
        expr: cellwatch_undelivered_notifications > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Notifications are not being delivered."}

      - alert: CellwatchModelOld
        expr: cellwatch_model_age_seconds > 30 * 86400
        labels: {severity: info}
        annotations: {summary: "The serving model is over 30 days old."}
