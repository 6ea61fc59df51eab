# A plain Prometheus rule file. With prometheusRule.enabled the chart installs it as a PrometheusRule.
# Only the leader reports hosts and Machines, so max() keeps an alert going when another replica takes over.
groups:
- name: fromzero
  rules:
  - alert: FromzeroHasNoLeader
    expr: absent(leader_election_master_status{name="fromzero-manager"} == 1)
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: No replica of Fromzero's manager is leading.
      description: Capacity is not kept up to date, and no host is claimed or released. Run kubectl fromzero doctor.
  - alert: FromzeroHostsUnreachable
    expr: max by (host_namespace) (fromzero_hosts{state="Unreachable"}) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: Hosts have stopped sending heartbeats.
      description: "Unreachable hosts in {{ $labels.host_namespace }}: {{ $value }}. Run kubectl get byohosts -n {{ $labels.host_namespace }}, and check their agents."
  - alert: FromzeroHostsQuarantined
    expr: max by (host_namespace) (fromzero_hosts{state="Quarantined"}) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: Hosts are out of their pool until they are known to be clean.
      description: "Quarantined hosts in {{ $labels.host_namespace }}: {{ $value }}. Run kubectl describe byohosts -n {{ $labels.host_namespace }} for the cause."
  - alert: FromzeroMachinesWaiting
    expr: max by (machine_namespace, reason) (fromzero_waiting_machines) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: Machines have waited for as long as the autoscaler gives them.
      description: "Machines in {{ $labels.machine_namespace }} with the reason {{ $labels.reason }}: {{ $value }}. Run kubectl fromzero doctor -n {{ $labels.machine_namespace }}."
  - alert: FromzeroJoinsSlow
    expr: sum(rate(fromzero_join_duration_seconds_sum[1h])) / sum(rate(fromzero_join_duration_seconds_count[1h])) > 300
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: Joins take over half of the 10 minutes after which, by default, a host is set aside.
      description: "Over the last hour a join took {{ $value | humanizeDuration }} on average. Check the hosts' downloads."
  - alert: FromzeroKeepsRefusing
    # The autoscaler backs off for up to 30 minutes between attempts.
    expr: sum by (rule) (increase(fromzero_refusals_total[45m])) > 0
    for: 1h
    labels:
      severity: info
    annotations:
      summary: Something keeps asking for what Fromzero refuses.
      description: "The rule {{ $labels.rule }} has refused requests for an hour: a pool is spent, or a bad manifest is being applied again and again."
