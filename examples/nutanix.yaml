# A Nutanix group that scales from zero. Only min and max are typed: Fromzero fills in CPU, memory,
# disk, labels and taints from the two templates. The Cluster my-cluster exists already.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata:
  name: my-cluster-batch
spec:
  template:
    spec:
      vcpuSockets: 2
      vcpusPerSocket: 4
      memorySize: 32Gi
      systemDiskSize: 100Gi
      image: {type: name, name: ubuntu-2404-kube-v1.34.1}
      cluster: {type: name, name: my-prism-element}
      subnet:
      - {type: name, name: my-subnet}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: my-cluster-batch
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
          - {name: cloud-provider, value: external}
          - {name: node-labels, value: purpose=batch}
          taints:
          - {key: dedicated, value: batch, effect: NoSchedule}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: my-cluster-batch
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
    # Optional: what pods cannot have of the VM.
    fromzero.cluster.x-k8s.io/system-reserved: memory=1Gi,ephemeral-storage=20Gi
spec:
  clusterName: my-cluster
  template:
    spec:
      clusterName: my-cluster
      version: v1.34.1
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: my-cluster-batch
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: NutanixMachineTemplate
        name: my-cluster-batch
