# Each test lists every alert that fires at some moments, so one too many fails it as well.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a fleet that holds pages nobody, and a violation does at once
    interval: 5m
    input_series:
      - {series: 'boundary_verdict{verdict="pass"}', values: 1x47 0}
      - {series: 'boundary_verdict{verdict="fail"}', values: 0x47 1}
      - {series: 'boundary_verdict{verdict="unknown"}', values: 0x48}
      - {series: boundary_silent_nodes, values: 0x48}
      - {series: boundary_last_check_timestamp_seconds, values: 0x11 3600x11 7200x11 10800x11 14400}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance) (ALERTS{alertstate="firing"})', eval_time: 235m, exp_samples: []}
      - {expr: *firing, eval_time: 240m, exp_samples: [{labels: '{alertname="BoundaryViolated"}', value: 1}]}

  - name: a doubt and a silent node count once they have lasted
    interval: 5m
    input_series:
      - {series: 'boundary_verdict{verdict="unknown"}', values: 1x20}
      - {series: boundary_silent_nodes, values: 2x20}
      - {series: boundary_last_check_timestamp_seconds, values: 0+300x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 85m, exp_samples: []}
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="BoundaryUnproven"}', value: 1}
          - {labels: '{alertname="BoundaryNodesSilent"}', value: 1}

  - name: a pass that is never renewed goes stale
    interval: 5m
    input_series:
      - {series: 'boundary_verdict{verdict="pass"}', values: 1x40}
      - {series: boundary_last_check_timestamp_seconds, values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 150m, exp_samples: []}
      - {expr: *firing, eval_time: 155m, exp_samples: &stale [{labels: '{alertname="BoundaryCheckStale"}', value: 1}]}

  - name: so does one from the future
    interval: 5m
    input_series:
      - {series: boundary_last_check_timestamp_seconds, values: 86400x2}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: *stale}

  - name: one host's metrics vanish
    interval: 5m
    input_series:
      - {series: 'boundary_last_check_timestamp_seconds{instance="a"}', values: 0+300x12}
      - {series: 'boundary_last_check_timestamp_seconds{instance="b"}', values: 0 300 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="BoundaryMetricsLost", instance="b"}', value: 1}]}

  - name: no check has ever run
    interval: 5m
    input_series:
      - {series: up, values: 1x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="BoundaryMetricsAbsent"}', value: 1}]}
