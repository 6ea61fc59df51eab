# What Cluster Autoscaler needs, with --cloud-provider=clusterapi.
#
# Where one cluster manages itself, apply all of it. Otherwise the management
# cluster needs cluster-autoscaler-management, and the workload cluster the rest.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-autoscaler
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-autoscaler-management
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinepools, machinesets, machines]
    verbs: [list, watch]
  # It marks the Machine to remove before it lowers the replicas.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, update]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments/scale, machinepools/scale, machinesets/scale]
    verbs: [get, patch]
  # Name the template kind of every provider in the cluster. The autoscaler hangs
  # on a group at zero whose template it may not list, even one it does not scale.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [byomachinetemplates, nutanixmachinetemplates]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-autoscaler-management
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-autoscaler-management
subjects:
  - kind: ServiceAccount
    name: cluster-autoscaler
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-autoscaler-workload
rules:
  # It simulates the scheduler, and so reads what the scheduler reads.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  # From 1.35, or with dynamic resource allocation switched on.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceslices]
    verbs: [list, watch]
  # With --enable-provisioning-requests, which Kueue needs.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch, delete]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch]
  # It taints and drains a node before giving it back.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-autoscaler-workload
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-autoscaler-workload
subjects:
  - kind: ServiceAccount
    name: cluster-autoscaler
    namespace: kube-system
---
# Its status and its leader's Lease, in the namespace given by --namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-autoscaler
  namespace: kube-system
rules:
  # RBAC cannot limit create to a name. The priority expander lists and watches.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-autoscaler
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-autoscaler
subjects:
  - kind: ServiceAccount
    name: cluster-autoscaler
    namespace: kube-system
