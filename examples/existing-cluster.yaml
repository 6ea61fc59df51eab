# Describes a running cluster to Cluster API, so that it can be given more Nodes. Make its Secret first:
#
#   kubectl config view --flatten --minify > my-cluster.kubeconfig
#   kubectl create secret generic my-cluster-kubeconfig --type=cluster.x-k8s.io/secret --from-file=value=my-cluster.kubeconfig
#   kubectl label secret my-cluster-kubeconfig cluster.x-k8s.io/cluster-name=my-cluster
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoCluster
metadata:
  name: my-cluster
# Nodes reach the API server at the kubeconfig's address, unless spec.controlPlaneEndpoint gives another here.
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoControlPlane
metadata:
  name: my-cluster
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: my-cluster
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: ByoCluster
    name: my-cluster
  controlPlaneRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: ByoControlPlane
    name: my-cluster
---
# Groups name this as their bootstrap config. Each Machine gets a clone that is filled in for it.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: BootstrapKubeconfig
metadata:
  name: my-cluster-workers-bootstrap-kubeconfig
