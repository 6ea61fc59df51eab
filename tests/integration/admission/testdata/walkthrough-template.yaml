apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoMachineTemplate
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: my-cluster
  name: my-cluster-gpu-tmpl
  namespace: default
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: my-cluster
spec:
  capacity:
    cpu: "20"
    gpuCount: "1"
    gpuType: nvidia.com/gpu
    labels: purpose=gpu
    memory: 60Gi
  template:
    spec:
      bootstrapConfigRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: BootstrapKubeconfig
        name: my-cluster-workers-bootstrap-kubeconfig
      installerRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: K8sInstallerConfigTemplate
        name: my-cluster-worker-installer
        namespace: default
      joinMode: tlsBootstrap
      selector:
        matchLabels:
          purpose: gpu
