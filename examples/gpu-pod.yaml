# A pod that only the group of gpu-pool.yaml can run, to wake it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wake
spec:
  selector:
    matchLabels: {app: wake}
  template:
    metadata:
      labels: {app: wake}
    spec:
      nodeSelector: {purpose: gpu}
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "86400"]
        resources:
          limits: {nvidia.com/gpu: 1}
