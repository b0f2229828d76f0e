# Alerts on what `boundary check` and `boundary merge` write with --output prometheus=FILE.
# The times suit a check every hour. Test a change with: promtool test rules alerts-test.yaml
groups:
  - name: boundary
    rules:
      - alert: BoundaryViolated
        expr: boundary_verdict{verdict="fail"} == 1
        labels: {severity: critical}
        annotations:
          summary: A sandbox does not hold, or its report was refused.

      # Long enough for the next check to settle a passing doubt.
      - alert: BoundaryUnproven
        expr: boundary_verdict{verdict="unknown"} == 1
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: A sandbox cannot be shown to hold.

      - alert: BoundaryNodesSilent
        expr: boundary_silent_nodes > 0
        for: 90m
        labels: {severity: critical}
        annotations:
          summary: "Nodes that have not reported: {{ $value }}."

      # A check that cannot run leaves its last verdict behind. A time in the future would hide that.
      - alert: BoundaryCheckStale
        expr: abs(time() - boundary_last_check_timestamp_seconds) > 150 * 60
        labels: {severity: critical}
        annotations:
          summary: The verdict is out of date, because checks have stopped or a clock is wrong.

      # One host's metrics can vanish while those of the others go on.
      - alert: BoundaryMetricsLost
        expr: max_over_time(boundary_last_check_timestamp_seconds[1d]) unless boundary_last_check_timestamp_seconds
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The metrics of a check or a fleet are gone.

      - alert: BoundaryMetricsAbsent
        expr: absent(boundary_last_check_timestamp_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: There are no metrics from boundary at all.
