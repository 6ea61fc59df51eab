apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-enrolment
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: byoh-enrolment
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:byoh
