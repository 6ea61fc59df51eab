resources:
- ../../../../examples/kubeadm-cluster.yaml
patches:
- path: ../../kubeadm/testdata/lab.yaml
- path: three.yaml
