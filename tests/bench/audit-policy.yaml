# Logs what the manager and the agents ask for, and anybody's writes to Cluster API's kinds and ours. In the
# workload cluster, which is the same one, the manager acts as admin.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  verbs: [patch, update]
  resources:
  - {group: coordination.k8s.io, resources: [leases]}
- level: Metadata
  users: ["system:serviceaccount:byoh-system:byoh-controller-manager", admin]
- level: Metadata
  userGroups: ["byoh:hosts"]
- level: Metadata
  verbs: [create, update, patch, delete]
  resources:
  - group: cluster.x-k8s.io
  - group: infrastructure.cluster.x-k8s.io
