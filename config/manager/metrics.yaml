apiVersion: v1
kind: Service
metadata:
  name: metrics
spec:
  selector:
    app.kubernetes.io/name: fromzero
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
