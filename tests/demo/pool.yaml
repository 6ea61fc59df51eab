apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoMachineTemplate
metadata:
  name: gpu
spec:
  capacity: {cpu: "20", memory: 60Gi, gpuType: nvidia.com/gpu, gpuCount: "1", labels: purpose=gpu}
  template:
    spec:
      joinMode: tlsBootstrap
      selector:
        matchLabels: {purpose: gpu}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: gpu
  annotations:
    # The autoscaler reads neither of these keys.
    cluster.x-k8s.io/cluster-autoscaler-min-size: "0"
    cluster.x-k8s.io/cluster-autoscaler-max-size: "3"
spec:
  clusterName: my-cluster
  selector: {}
  template:
    spec:
      clusterName: my-cluster
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: BootstrapKubeconfig, name: my-cluster-workers-bootstrap-kubeconfig}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ByoMachineTemplate, name: gpu}
