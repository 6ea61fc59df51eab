{{- $apis := .Capabilities.APIVersions }}
{{- /* Helm knows of kinds only from a live cluster, so `helm template` is not judged. */}}
{{- if $apis.Has "apps/v1/Deployment" }}
{{- $missing := list }}
{{- if not ($apis.Has "cluster.x-k8s.io/v1beta2") }}
{{- $missing = append $missing "Cluster API v1.11 or later is not installed: run clusterctl init." }}
{{- end }}
{{- if not (or .Values.certificate.existingSecret ($apis.Has "cert-manager.io/v1")) }}
{{- $missing = append $missing "cert-manager is not installed: install it, or set certificate.existingSecret." }}
{{- end }}
{{- if and (or .Values.serviceMonitor.enabled .Values.prometheusRule.enabled) (not ($apis.Has "monitoring.coreos.com/v1")) }}
{{- $missing = append $missing "The Prometheus Operator is not installed: install it, or turn off serviceMonitor and prometheusRule." }}
{{- end }}
{{- with $missing }}{{ fail (join " " .) }}{{ end }}
{{- end }}
