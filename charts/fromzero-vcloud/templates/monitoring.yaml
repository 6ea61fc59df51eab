{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "vcloud.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "vcloud.selector" . | nindent 6 }}
  endpoints:
    - port: http
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "vcloud.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
