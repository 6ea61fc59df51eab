# What the example needs on test hosts, which have no load balancer, no registry and no CoreDNS image.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoCluster
metadata:
  name: my-cluster
spec:
  controlPlaneEndpoint:
    host: 10.210.0.5
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: control-plane
  annotations:
    controlplane.cluster.x-k8s.io/skip-coredns: ""
spec:
  kubeadmConfigSpec:
    clusterConfiguration:
      imageRepository: lab.invalid
    initConfiguration:
      skipPhases: [addon/coredns]
      nodeRegistration:
        imagePullPolicy: Never
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          imagePullPolicy: Never
