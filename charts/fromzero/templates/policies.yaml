{{- /* Hosts and their claims outlive an uninstall, so the policies about them stay too. */}}
{{- $aboutNodeGroups := dict }}
{{- range include "fromzero.generated" (list $ "*_validatingadmissionpolicy_*") | fromJsonArray }}
{{- $_ := set $aboutNodeGroups .metadata.name (include "fromzero.aboutNodeGroups" .spec.matchConstraints.resourceRules) }}
{{- end }}

{{- range include "fromzero.generated" (list $ "*_validatingadmissionpolicy*") | fromJsonArray }}
{{- if get $aboutNodeGroups (.spec.policyName | default .metadata.name) }}
---
{{ toYaml . }}
{{- else if not $.Values.admissionOnly }}
---
{{ include "fromzero.kept" . }}
{{- end }}
{{- end }}
