# For `promtool test rules`. Each case lists every alert that fires, at a time before its own and at one after.
rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 30s

tests:
  - name: a healthy service
    interval: 1m
    input_series:
      - {series: 'up{job="viewkeeper"}', values: 1x60}
      - {series: 'viewkeeper_state{state="fresh"}', values: 1x60}
      - {series: 'viewkeeper_state{state="kafka_down"}', values: 0x60}
      - {series: 'viewkeeper_freshness_lag_seconds', values: 1x60}
      - {series: 'viewkeeper_applying_stopped', values: 0x60}
      - {series: 'viewkeeper_view_errors', values: 0x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1h}

  - name: no answer
    interval: 1m
    input_series:
      - {series: 'up{job="viewkeeper"}', values: 0x60}
      - {series: 'up{job="other"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="ViewkeeperDown"}', value: 1}

  - name: each cause that blocks changes
    interval: 1m
    input_series:
      - {series: 'viewkeeper_state{state="kafka_down"}', values: 1x60}
      - {series: 'viewkeeper_state{state="registry_down"}', values: 1x60}
      - {series: 'viewkeeper_state{state="transaction_held"}', values: 1x60}
      - {series: 'viewkeeper_state{state="connector_down"}', values: 1x60}
      - {series: 'viewkeeper_state{state="source_stalled"}', values: 1x60}
      - {series: 'viewkeeper_state{state="source_silent"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30s}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ViewkeeperBlocked"}', value: 6}

  - name: a lag whose cause keeps changing
    interval: 1m
    input_series:
      - {series: 'viewkeeper_freshness_lag_seconds', values: 0+60x60}
      - {series: 'viewkeeper_state{state="behind"}', values: 1 1 1 0 0 0 1 1 1 0 0 0 1}
      - {series: 'viewkeeper_state{state="connector_behind"}', values: 0 0 0 1 1 1 0 0 0 1 1 1 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="ViewkeeperStale"}', value: 1}

  - name: a backlog
    interval: 1m
    input_series:
      - {series: 'viewkeeper_state{state="behind"}', values: 1x60}
      - {series: 'viewkeeper_state{state="connector_behind"}', values: 1x60}
      - {series: 'viewkeeper_freshness_lag_seconds', values: 20x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="ViewkeeperBehind"}', value: 2}

  - name: a quiet source with no heartbeats
    interval: 1m
    input_series:
      - {series: 'viewkeeper_state{state="idle_or_stalled"}', values: 1x60}
      - {series: 'viewkeeper_freshness_lag_seconds', values: 0+60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="ViewkeeperIdleOrStalled"}', value: 1}

  - name: a first load that goes on for half an hour, and then stands still
    interval: 1m
    input_series:
      - {series: 'viewkeeper_state{state="catching_up"}', values: 1x60}
      - {series: 'viewkeeper_freshness_lag_seconds', values: 1000000x60}
      - {series: 'viewkeeper_events_applied_total', values: 0+100x30 3000x30}
      - {series: 'viewkeeper_repeats_dropped_total', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 35m}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="ViewkeeperCatchUpStuck"}', value: 1}

  - name: an incomplete store
    interval: 1m
    input_series:
      - {series: 'viewkeeper_state{state="incomplete"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="ViewkeeperIncomplete"}', value: 1}

  - name: faults of views
    interval: 1m
    input_series:
      - {series: 'viewkeeper_schema_refused', values: 0 1x60}
      - {series: 'viewkeeper_view_unverified{view="a"}', values: 0 1x60}
      - {series: 'viewkeeper_view_errors{view="a"}', values: 0 3x60}
      - {series: 'viewkeeper_view_errors{view="passing"}', values: 0 1 0 0 0 0 1 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 30s}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ViewkeeperSchemaRefused"}', value: 1}
          - {labels: '{alertname="ViewkeeperViewUnverified"}', value: 1}
          - {labels: '{alertname="ViewkeeperViewErrors"}', value: 1}

  - name: publishing falls behind
    interval: 1m
    input_series:
      - {series: 'viewkeeper_publish_lag_seconds', values: 0+60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 11m}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="ViewkeeperPublishingBehind"}', value: 1}

  - name: one partition moves to another instance, and one is lost
    interval: 1m
    input_series:
      - {series: 'viewkeeper_shard_served{instance="a", shard="0"}', values: 1 0x60}
      - {series: 'viewkeeper_shard_served{instance="b", shard="0"}', values: 0 1x60}
      - {series: 'viewkeeper_shard_served{instance="a", shard="1"}', values: 1 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ViewkeeperShardUnserved"}', value: 1}

  - name: a bad record pages once, with its place
    interval: 1m
    input_series:
      - {series: 'viewkeeper_applying_stopped{instance="a", place="offset 7", cause="no JSON"}', values: _ 1x60}
      - {series: 'viewkeeper_state{state="stopped", instance="a"}', values: 1x60}
      - {series: 'viewkeeper_freshness_lag_seconds{instance="a"}', values: 0+60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30s}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ViewkeeperApplyingStopped"}', value: 1}
    alert_rule_test:
      - alertname: ViewkeeperApplyingStopped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, place: offset 7, cause: no JSON}
            exp_annotations:
              summary: "a has stopped applying at offset 7: no JSON"
              runbook: runbook.md#applying-has-stopped
