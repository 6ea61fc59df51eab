# What the specs look for on a worker.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
          - {name: node-labels, value: disk=ssd}
          taints:
          - {key: dedicated, value: batch, effect: NoSchedule}
      files:
      - path: /etc/probe/placeholders
        content: "{{ .DefaultNetworkInterfaceName }} {{ x }}"
      postKubeadmCommands:
      - hostname > /run/probe
      - exit 1
      ntp:
        enabled: true
        servers: [time.lab.invalid]
      users:
      - name: probe
