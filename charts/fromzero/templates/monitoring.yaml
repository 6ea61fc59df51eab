{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fromzero
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "fromzero.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "fromzero.selector" . | nindent 6 }}
  endpoints:
  - port: metrics
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fromzero
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "fromzero.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fromzero-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "fromzero.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  fromzero.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
