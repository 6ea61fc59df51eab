# In the form that Cluster Autoscaler 1.34.2 writes, less its node counts and probe times.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-status
  namespace: kube-system
  annotations:
    cluster-autoscaler.kubernetes.io/last-updated: $TIME
data:
  status: |
    time: $TIME
    autoscalerStatus: Running
    clusterWide:
      health:
        status: Healthy
    nodeGroups:
    - name: MachineDeployment/$NAMESPACE/gpu
      health:
        status: Healthy
        minSize: 0
        maxSize: 3
      scaleUp:
        status: NoActivity
