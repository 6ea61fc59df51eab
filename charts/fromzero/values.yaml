# Leave out the BYOH provider and its CRDs. Node groups of Nutanix and other providers are still served.
admissionOnly: false

image:
  repository: localhost/fromzero
  # The chart's appVersion, if empty.
  tag: ""
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
nodeSelector: {}
# The control plane's nodes are the ones that no autoscaler takes away.
tolerations:
- {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
# The networks in which the manager may reach BMCs, such as [192.0.2.0/24]. With none, no host is switched off.
bmcNetworks: []
# More flags for the manager, such as --manual-csr-approval.
extraArgs: []

# The webhooks' certificate. With nothing set, cert-manager issues it from a CA that the chart makes.
certificate:
  # An issuer of your own, such as {kind: ClusterIssuer, name: corporate}. It must fill in ca.crt.
  issuerRef: {}
  # Or, with no cert-manager: a TLS Secret for byoh-webhook-service.<namespace>.svc, and its CA in PEM.
  existingSecret: ""
  caBundle: ""

autoscaler:
  # The accounts that Cluster Autoscaler uses in this cluster, as {namespace: …, name: …}. Each may resize
  # node groups, and its scale-ups are held to the supply of hosts.
  serviceAccounts: []
  # The machine templates of providers other than BYOH and Nutanix, such as awsmachinetemplates.
  # The autoscaler hangs on a group at zero whose template it may not list.
  otherTemplates: []

# Both need the Prometheus Operator. The labels are for your Prometheus's selectors.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap with the Grafana dashboard. The label is the one that Grafana's sidecar looks for by default.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
