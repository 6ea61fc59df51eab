apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-webhook-service
  namespace: byoh-system
spec:
  ports:
  - port: 443
    targetPort: webhook
  selector:
    app.kubernetes.io/name: fromzero
