resources:
- ../../../../examples/kubeadm-cluster.yaml
patches:
- path: lab.yaml
- path: probes.yaml
