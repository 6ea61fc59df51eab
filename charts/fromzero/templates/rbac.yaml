{{- range include "fromzero.generated" (list $ "{rbac.*,v1_serviceaccount_*}") | fromJsonArray }}
{{- if and $.Values.admissionOnly (eq .metadata.name "byoh-manager-role") }}
{{- $_ := set . "rules" ($.Files.Get "generated/admission-only/role.yaml" | fromYaml).rules }}
{{- end }}
{{- if or (not $.Values.admissionOnly) (regexMatch "manager|leader-election" .metadata.name) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
