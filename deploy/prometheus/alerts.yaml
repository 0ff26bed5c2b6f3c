# Alert rules for Prometheus, which must scrape the servers under the job name `milserve`.
# docs/operations.md says what to do when each fires. tests/deploy/alerts_test.yaml tests them.
groups:
  - name: milserve-server
    rules:
      - alert: MilserveDown
        expr: up{job="milserve"} == 0 or absent(up{job="milserve"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Prometheus cannot reach milserve {{ $labels.instance }}."}
      - alert: MilserveStalled
        expr: milserve_stalled == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Predictions wait on {{ $labels.instance }}, and none moves."}
      - alert: MilserveDatabaseDown
        expr: milserve_database_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach its database."}
      # Probes are left out of both shares: on a quiet server they would outnumber the calls that fail.
      - alert: MilserveCallsFailing
        expr: |
          sum by (job, instance) (rate(milserve_requests_total{code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DATA_LOSS"}[10m]))
            / sum by (job, instance) (rate(milserve_requests_total{method!~".*(Health/.*|Live|Ready)"}[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.instance }} fail."}
      - alert: MilserveOverloaded
        expr: |
          sum by (job, instance) (rate(milserve_requests_total{code="RESOURCE_EXHAUSTED"}[10m]))
            / sum by (job, instance) (rate(milserve_requests_total{method!~".*(Health/.*|Live|Ready)"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of its calls."}
      - alert: MilserveStoreNearlyFull
        expr: milserve_store_free_bytes < 5 * 2^30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The store of {{ $labels.instance }} has {{ $value | humanize1024 }}B left."}

  - name: milserve-access
    rules:
      - alert: MilserveCertificateExpiring
        expr: milserve_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        labels: {severity: warning}
        annotations: {summary: "The certificate of {{ $labels.instance }} expires within 14 days, or has expired."}
      - alert: MilserveReloadFailed
        expr: milserve_reload_failed == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} still uses its old tokens or certificate."}
      - alert: MilserveAuditLogFailing
        expr: increase(milserve_audit_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot write to its audit log."}

  - name: milserve-jobs
    rules:
      # Every node reports the jobs of the whole store.
      - alert: MilserveJobsNotStarting
        expr: max by (job) (milserve_jobs{state="queued"}) > 0 and max by (job) (milserve_jobs{state="running"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} jobs are queued, and none is running."}
      - alert: MilserveJobsFailing
        expr: max by (job) (milserve_jobs{state="failed"} - min_over_time(milserve_jobs{state="failed"}[1h])) >= 3
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} jobs failed in the last hour."}

  - name: milserve-models
    rules:
      - alert: MilserveModelFallback
        expr: milserve_model_fallback == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "An older version answers for {{ $labels.model }} on {{ $labels.instance }}."}
      - alert: MilserveModelDamaged
        expr: milserve_models_damaged > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot load {{ $value }} model versions."}
      - alert: MilserveUnfamiliarBags
        expr: |
          sum by (job, model, version) (increase(milserve_model_unfamiliar_bags_total[6h]))
            / (sum by (job, model, version) (increase(milserve_model_bags_total[6h])) >= 20) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the bags sent to {{ $labels.model }}:{{ $labels.version }} are unlike
            its training data.
