apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
spec:
  secretName: byoh-webhook-service-cert
  dnsNames:
  - byoh-webhook-service.byoh-system.svc
  issuerRef:
    kind: Issuer
    name: byoh-ca
