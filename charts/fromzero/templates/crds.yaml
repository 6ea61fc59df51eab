{{- /* These are templates because Helm never upgrades a crds/ folder. Deleting one would delete its objects. */}}
{{- if not .Values.admissionOnly }}
{{- range include "fromzero.generated" (list $ "*_customresourcedefinition_*") | fromJsonArray }}
---
{{ include "fromzero.kept" . }}
{{- end }}
{{- end }}
