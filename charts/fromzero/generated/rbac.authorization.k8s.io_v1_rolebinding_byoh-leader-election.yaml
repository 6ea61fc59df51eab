apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-leader-election
  namespace: byoh-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: byoh-leader-election
subjects:
- kind: ServiceAccount
  name: byoh-controller-manager
  namespace: byoh-system
