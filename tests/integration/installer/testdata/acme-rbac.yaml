apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: acme-installer-user
rules:
- apiGroups: [acme.example.com]
  resources: [acmeinstallertemplates]
  verbs: [get]
- apiGroups: [acme.example.com]
  resources: [acmeinstallers]
  verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: acme-installer-user
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: acme-installer-user}
subjects:
- {kind: ServiceAccount, namespace: byoh-system, name: byoh-controller-manager}
