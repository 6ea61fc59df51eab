# The release has an authority of its own, since any certificate that it signs may delete machines.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Release.Name }}-selfsigned
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: fromzero-vcloud-ca
  secretName: {{ .Release.Name }}-ca
  duration: 87600h
  # With the same key, certificates from before and after a renewal trust each other.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: {{ .Release.Name }}-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Release.Name }}-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ .Release.Name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-server
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  dnsNames:
    - {{ include "vcloud.host" . }}
  usages: [digital signature, server auth]
  secretName: {{ .Release.Name }}-server-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    name: {{ .Release.Name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-client
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  commonName: cluster-autoscaler
  usages: [digital signature, client auth]
  secretName: {{ .Release.Name }}-client-tls
  # The autoscaler reads its certificate only at start, so the one it finds must have a year left.
  duration: 17520h
  renewBefore: 8760h
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    name: {{ .Release.Name }}-ca
