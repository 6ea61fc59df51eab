# A plain Prometheus rule file, so it also serves without the Operator.
groups:
  - name: fromzero-vcloud
    rules:
      - alert: VCloudAPIErrorRateHigh
        expr: |
          sum without (operation, result) (rate(fromzero_vcloud_api_requests_total{result="error"}[10m]))
            / sum without (operation, result) (rate(fromzero_vcloud_api_requests_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to the VCloud API fail. The provider's log has the cause."
      - alert: VCloudScalingSlow
        expr: fromzero_vcloud_pool_target_machines > fromzero_vcloud_pool_running_machines
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.name }} has had fewer running machines than its target for 15 minutes."
      - alert: VCloudCacheRebuildsFrequent
        expr: rate(fromzero_vcloud_cache_rebuilds_total[10m]) * 60 > 1
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "The machines of pool {{ $labels.pool }} change more than once a minute."
      - alert: VCloudPodsStuckPending
        expr: cluster_autoscaler_unschedulable_pods_count{type="unschedulable"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The autoscaler has seen unschedulable pods for 10 minutes."
      - alert: VCloudPoolWithheld
        expr: fromzero_vcloud_pool_withheld == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.name }} is not being scaled. The provider's log has the cause."
