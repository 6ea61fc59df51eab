apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: workers
  annotations:
    cluster.x-k8s.io/cluster-autoscaler-max-size: "2"
spec:
  clusterName: my-cluster
  selector:
    matchLabels: {pool: workers}
  template:
    spec:
      clusterName: my-cluster
      bootstrap: {dataSecretName: workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ByoMachineTemplate, name: workers}
