apiVersion: v1
kind: Namespace
metadata:
  name: system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller-manager
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: fromzero
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fromzero
    spec:
      serviceAccountName: controller-manager
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: fromzero
        args:
        - --enable-leader-election
        ports:
        - name: webhook
          containerPort: 9443
        - name: health
          containerPort: 8081
        livenessProbe:
          httpGet: {path: /healthz, port: health}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: certificate
          mountPath: /etc/fromzero/webhook
          readOnly: true
      volumes:
      - name: certificate
        secret:
          secretName: byoh-webhook-service-cert
