apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-ca
  namespace: byoh-system
spec:
  commonName: fromzero-webhook-ca
  duration: 87600h
  isCA: true
  issuerRef:
    kind: Issuer
    name: byoh-selfsigned
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  secretName: byoh-ca
