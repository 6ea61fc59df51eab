# What the example needs on test hosts, which have no registry and no CoreDNS image.
resources:
- ../../../../examples/kubeadm-cluster.yaml
patches:
- patch: |
    apiVersion: controlplane.cluster.x-k8s.io/v1beta2
    kind: KubeadmControlPlane
    metadata:
      name: control-plane
      annotations: {controlplane.cluster.x-k8s.io/skip-coredns: ""}
    spec:
      kubeadmConfigSpec:
        clusterConfiguration: {imageRepository: lab.invalid}
        initConfiguration: {skipPhases: [addon/coredns], nodeRegistration: {imagePullPolicy: Never}}
        preKubeadmCommands: ["cat /root/components.yaml >>/run/kubeadm/kubeadm.yaml"]
