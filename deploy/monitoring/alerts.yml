# Prometheus's alert rules. Each `runbook` is a place in docs/.
groups:
  - name: viewkeeper
    rules:
      - alert: ViewkeeperDown
        expr: up{job="viewkeeper"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped: it is down, or refuses the token"
          runbook: runbook.md#not-ready

      - alert: ViewkeeperApplyingStopped
        expr: viewkeeper_applying_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped applying at {{ $labels.place }}: {{ $labels.cause }}"
          runbook: runbook.md#applying-has-stopped

      # The symptom. It holds while the state moves from one cause to another, which restarts their own alerts.
      - alert: ViewkeeperStale
        expr: >
          viewkeeper_freshness_lag_seconds > 60
          unless ignoring (state) viewkeeper_state{state=~"stopped|catching_up|idle_or_stalled"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The views of {{ $labels.instance }} are over a minute old"
          runbook: runbook.md#the-views-lag

      - alert: ViewkeeperBlocked
        expr: >
          viewkeeper_state{state=~"kafka_down|registry_down|transaction_held|connector_down|source_stalled|source_silent"}
          == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "No changes reach the views of {{ $labels.instance }}: {{ $labels.state }}"
          runbook: runbook.md#the-views-lag

      - alert: ViewkeeperBehind
        expr: viewkeeper_state{state=~"behind|connector_behind"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Changes reach the views of {{ $labels.instance }} late: {{ $labels.state }}"
          runbook: runbook.md#the-views-lag

      - alert: ViewkeeperIdleOrStalled
        expr: viewkeeper_state{state="idle_or_stalled"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Nothing reaches {{ $labels.instance }}, and no source heartbeat shows that the source is only idle"
          runbook: runbook.md#the-views-lag

      # A first load may take hours, so only one that stands still is reported.
      - alert: ViewkeeperCatchUpStuck
        expr: >
          viewkeeper_state{state="catching_up"} == 1
          unless ignoring (state) rate(viewkeeper_events_applied_total[5m]) + rate(viewkeeper_repeats_dropped_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has yet to catch up, and applies nothing"
          runbook: runbook.md#not-ready

      - alert: ViewkeeperIncomplete
        expr: viewkeeper_state{state="incomplete"} == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot show that it holds every row; /readyz says what to run"
          runbook: runbook.md#not-ready

      - alert: ViewkeeperSchemaRefused
        expr: viewkeeper_schema_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its schema files, and serves the old views"
          runbook: runbook.md#changing-a-view

      - alert: ViewkeeperViewUnverified
        expr: viewkeeper_view_unverified == 1
        labels: {severity: warning}
        annotations:
          summary: "A skipped record may have left {{ $labels.view }} wrong on {{ $labels.instance }}; run verify"
          runbook: runbook.md#a-record-cannot-be-decoded

      # An error often lasts only until the next change of its key.
      - alert: ViewkeeperViewErrors
        expr: viewkeeper_view_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The SQL of {{ $labels.view }} fails for {{ $value }} keys on {{ $labels.instance }}"
          runbook: runbook.md#errors-in-a-view

      - alert: ViewkeeperPublishingBehind
        expr: viewkeeper_publish_lag_seconds > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The topic {{ $labels.topic }} is over a minute behind {{ $labels.view }} on {{ $labels.instance }}"
          runbook: feed.md#publishing-to-kafka

      - alert: ViewkeeperShardUnserved
        expr: max by (job, shard) (viewkeeper_shard_served) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No instance serves partition {{ $labels.shard }}, so reads of its orders fail"
          runbook: runbook.md#a-shard-is-not-served
