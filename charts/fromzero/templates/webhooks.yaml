{{- $certificate := .Values.certificate }}
{{- range include "fromzero.generated" (list $ "*webhookconfiguration_*") | fromJsonArray }}
{{- $served := list }}
{{- range .webhooks }}
{{- if or (not $.Values.admissionOnly) (include "fromzero.aboutNodeGroups" .rules) }}
{{- $served = append $served . }}
{{- end }}
{{- end }}
{{- $_ := set . "webhooks" $served }}

{{- if $certificate.existingSecret }}
{{- $_ := unset .metadata.annotations "cert-manager.io/inject-ca-from" }}
{{- range .webhooks }}
{{- $_ := set .clientConfig "caBundle" (b64enc $certificate.caBundle) }}
{{- end }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
