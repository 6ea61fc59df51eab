apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack:
  # The table's size is the whole machine's, and a privileged pod could change it.
  maxPerCore: 0
