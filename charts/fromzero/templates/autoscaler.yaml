{{- with .Values.autoscaler.serviceAccounts }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: byoh-autoscaler
  labels: {{- include "fromzero.labels" $ | nindent 4 }}
rules:
{{- range $.Files.Get "generated/examples/autoscaler-rbac.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if and (eq $object.kind "ClusterRole") (eq $object.metadata.name "cluster-autoscaler-management") }}
{{ toYaml $object.rules }}
{{- end }}
{{- end }}
{{- with $.Values.autoscaler.otherTemplates }}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: {{ toJson . }}
  verbs: [list, watch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: byoh-autoscaler
  labels: {{- include "fromzero.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: byoh-autoscaler
subjects:
{{- range . }}
- {kind: ServiceAccount, namespace: {{ quote .namespace }}, name: {{ quote .name }}}
{{- end }}
{{- end }}
