{{- with .Values.certificate }}
{{- if ne (empty .existingSecret) (empty .caBundle) }}
{{- fail "certificate.existingSecret and certificate.caBundle go together: set both, or neither." }}
{{- else if and .existingSecret .issuerRef }}
{{- fail "certificate.existingSecret leaves certificate.issuerRef nothing to issue: set only one." }}
{{- end }}

{{- if not (or .existingSecret .issuerRef) }}
{{- range include "fromzero.generated" (list $ "cert-manager.io_*") | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

{{- if not .existingSecret }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: byoh-serving-cert
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "fromzero.labels" $ | nindent 4 }}
spec:
  secretName: byoh-webhook-service-cert
  dnsNames:
  - byoh-webhook-service.{{ $.Release.Namespace }}.svc
  issuerRef: {{- .issuerRef | default (dict "kind" "Issuer" "name" "byoh-ca") | toYaml | nindent 4 }}
{{- end }}
{{- end }}
