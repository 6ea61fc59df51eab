apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-controller-manager
  namespace: byoh-system
