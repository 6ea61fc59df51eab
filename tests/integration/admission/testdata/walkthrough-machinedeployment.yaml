apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "20"
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1"
    capacity.cluster-autoscaler.kubernetes.io/gpu-type: nvidia.com/gpu
    capacity.cluster-autoscaler.kubernetes.io/labels: purpose=gpu
    capacity.cluster-autoscaler.kubernetes.io/memory: 60Gi
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "2"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
  labels:
    cluster-autoscaler-enabled: "true"
    cluster.x-k8s.io/cluster-name: my-cluster
  name: my-cluster-gpu
  namespace: default
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: my-cluster
spec:
  clusterName: my-cluster
  replicas: 0
  rollout:
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: my-cluster
  template:
    metadata:
      labels:
        cluster-autoscaler-enabled: "true"
        cluster.x-k8s.io/cluster-name: my-cluster
        purpose: gpu
    spec:
      bootstrap:
        configRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: BootstrapKubeconfig
          name: my-cluster-workers-bootstrap-kubeconfig
      clusterName: my-cluster
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: ByoMachineTemplate
        name: my-cluster-gpu-tmpl
      version: v1.34.1
