apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "vcloud.labels" . | nindent 4 }}
spec:
  selector: {{- include "vcloud.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8086, targetPort: grpc}
    - {name: http, port: 8087, targetPort: http}
