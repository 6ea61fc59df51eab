# The autoscaler's --cloud-config. It is mounted together with the client's certificate.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-client
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
data:
  cloud-config: |
    address: {{ include "vcloud.host" . }}:8086
    cert: /etc/vcloud/tls.crt
    key: /etc/vcloud/tls.key
    cacert: /etc/vcloud/ca.crt
    # Deletions in one pool take turns, and the default of 5s leaves no room for a retry.
    grpc_timeout: 30s
