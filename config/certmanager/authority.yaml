# A CA that outlasts the serving certificates. Were they self-signed, each renewal would change what
# the API server must trust, a minute or so before kubelet hands the new one to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ca
spec:
  isCA: true
  commonName: fromzero-webhook-ca
  duration: 87600h
  secretName: byoh-ca
  privateKey:
    algorithm: ECDSA
    # With the same key, a renewed CA still vouches for the certificates in use.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: byoh-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: ca
spec:
  ca:
    secretName: byoh-ca
