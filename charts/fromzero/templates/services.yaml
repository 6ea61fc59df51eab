{{- range include "fromzero.generated" (list $ "v1_service_*") | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
