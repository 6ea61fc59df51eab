# The manager as a Helm release called "ops" would have it, with no replica.
apiVersion: v1
kind: Service
metadata:
  name: ops-webhook
spec:
  selector: {release: ops}
  ports:
  - port: 443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ops-manager
spec:
  replicas: 0
  selector:
    matchLabels: {release: ops}
  template:
    metadata:
      labels: {release: ops}
    spec:
      containers:
      - {name: manager, image: fromzero}
