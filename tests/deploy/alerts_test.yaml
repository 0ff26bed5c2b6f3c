# For `promtool test rules`; tests/e2e/operations/test_deployment_files.py runs it.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a sound server with its everyday troubles draws no alert at any time
    interval: 1m
    input_series:
      - {series: 'up{job="milserve", instance="a"}', values: 1x10 0 0 1x50}
      - {series: 'milserve_stalled{job="milserve", instance="a"}', values: 0x10 1 0x50}
      - {series: 'milserve_database_up{job="milserve", instance="a"}', values: 1x10 0 0 1x50}
      - {series: 'milserve_requests_total{job="milserve", instance="a", method="/P/Predict", code="OK"}', values: 0+100x60}
      - {series: 'milserve_requests_total{job="milserve", instance="a", method="/P/Predict", code="INVALID_ARGUMENT"}', values: 0+50x60}
      - {series: 'milserve_requests_total{job="milserve", instance="a", method="/P/Predict", code="UNAVAILABLE"}', values: 0+1x60}
      - {series: 'milserve_requests_total{job="milserve", instance="a", method="/P/Predict", code="RESOURCE_EXHAUSTED"}', values: 0+5x60}
      - {series: 'milserve_store_free_bytes{job="milserve", instance="a"}', values: 6e9x60}
      - {series: 'milserve_certificate_expiry_timestamp_seconds{job="milserve", instance="a"}', values: 1.3e6x60}
      - {series: 'milserve_reload_failed{job="milserve", instance="a"}', values: 0x60}
      - {series: 'milserve_audit_failures_total{job="milserve", instance="a"}', values: 2x60}
      - {series: 'milserve_jobs{job="milserve", instance="a", state="queued"}', values: 5x60}
      - {series: 'milserve_jobs{job="milserve", instance="a", state="running"}', values: 1x60}
      - {series: 'milserve_jobs{job="milserve", instance="a", state="failed"}', values: 40x30 42x30}
      - {series: 'milserve_models_damaged{job="milserve", instance="a"}', values: 0x60}
      - {series: 'milserve_model_bags_total{job="milserve", model="busy", version="1"}', values: 0+10x60}
      - {series: 'milserve_model_unfamiliar_bags_total{job="milserve", model="busy", version="1"}', values: 0+1x60}
      - {series: 'milserve_model_bags_total{job="milserve", model="rare", version="1"}', values: 0x30 3x30}
      - {series: 'milserve_model_unfamiliar_bags_total{job="milserve", model="rare", version="1"}', values: 0x30 3x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: each fault draws its alert
    interval: 1m
    input_series:
      - {series: 'up{job="milserve", instance="a"}', values: 0x60}
      - {series: 'milserve_stalled{job="milserve", instance="b"}', values: 1x60}
      - {series: 'milserve_database_up{job="milserve", instance="b"}', values: 0x60}
      - {series: 'milserve_requests_total{job="milserve", instance="b", method="/grpc.health.v1.Health/Check", code="OK"}', values: 0+1000x60}
      - {series: 'milserve_requests_total{job="milserve", instance="b", method="/P/Predict", code="OK"}', values: 0+7x60}
      - {series: 'milserve_requests_total{job="milserve", instance="b", method="/P/Predict", code="INTERNAL"}', values: 0+1x60}
      - {series: 'milserve_requests_total{job="milserve", instance="b", method="/P/Predict", code="RESOURCE_EXHAUSTED"}', values: 0+2x60}
      - {series: 'milserve_store_free_bytes{job="milserve", instance="b"}', values: 5e9x60}
      - {series: 'milserve_certificate_expiry_timestamp_seconds{job="milserve", instance="b"}', values: 1.2e6x60}
      - {series: 'milserve_reload_failed{job="milserve", instance="b"}', values: 1x60}
      - {series: 'milserve_audit_failures_total{job="milserve", instance="b"}', values: 0x55 1x5}
      - {series: 'milserve_jobs{job="milserve", instance="b", state="queued"}', values: 1x60}
      - {series: 'milserve_jobs{job="milserve", instance="b", state="running"}', values: 0x60}
      - {series: 'milserve_jobs{job="milserve", instance="b", state="failed"}', values: 40x10 0x10 3x40}
      - {series: 'milserve_model_fallback{job="milserve", instance="b", model="m"}', values: 1x60}
      - {series: 'milserve_models_damaged{job="milserve", instance="b"}', values: 1x60}
      - {series: 'milserve_model_bags_total{job="milserve", model="m", version="1"}', values: 0+4x60}
      - {series: 'milserve_model_unfamiliar_bags_total{job="milserve", model="m", version="1"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="MilserveDown"}', value: 1}
          - {labels: '{alertname="MilserveStalled"}', value: 1}
          - {labels: '{alertname="MilserveDatabaseDown"}', value: 1}
          - {labels: '{alertname="MilserveCallsFailing"}', value: 1}
          - {labels: '{alertname="MilserveOverloaded"}', value: 1}
          - {labels: '{alertname="MilserveStoreNearlyFull"}', value: 1}
          - {labels: '{alertname="MilserveCertificateExpiring"}', value: 1}
          - {labels: '{alertname="MilserveReloadFailed"}', value: 1}
          - {labels: '{alertname="MilserveAuditLogFailing"}', value: 1}
          - {labels: '{alertname="MilserveJobsNotStarting"}', value: 1}
          - {labels: '{alertname="MilserveJobsFailing"}', value: 1}
          - {labels: '{alertname="MilserveModelFallback"}', value: 1}
          - {labels: '{alertname="MilserveModelDamaged"}', value: 1}
          - {labels: '{alertname="MilserveUnfamiliarBags"}', value: 1}
    alert_rule_test:
      - alertname: MilserveUnfamiliarBags
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: milserve, model: m, version: "1", severity: warning}
            exp_annotations: {summary: "25% of the bags sent to m:1 are unlike its training data."}

  - name: a server that Prometheus no longer knows of is down
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MilserveDown"}', value: 1}]
