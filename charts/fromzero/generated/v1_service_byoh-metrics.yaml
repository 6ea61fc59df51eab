apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-metrics
  namespace: byoh-system
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: fromzero
