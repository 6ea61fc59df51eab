# Objects in an earlier provider's forms. Each is applied, and then its status.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoHost
metadata:
  name: old-1
  labels: {purpose: gpu, cluster.x-k8s.io/cluster-name: old, byoh.infrastructure.cluster.x-k8s.io/byomachine-name: default.old-1}
spec: {priority: 3}
status:
  machineRef: {kind: ByoMachine, namespace: default, name: old-1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoCluster
metadata: {name: old}
spec:
  controlPlaneEndpoint: {host: 192.0.2.1, port: 6443}
status:
  failureDomains:
    rack-1: {controlPlane: true, attributes: {row: a}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: BootstrapKubeconfig
metadata: {name: long-expired}
spec: {apiserver: "https://192.0.2.1:6443"}
status: {bootstrapKubeconfigData: "a kubeconfig whose token has expired"}
