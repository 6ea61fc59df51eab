{{- range list "ByoHost" "ByoCluster" "BootstrapKubeconfig" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/provider: infrastructure-byoh, cluster.x-k8s.io/v1beta1: v1beta1}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: {{ . }}, plural: {{ lower . }}s}
  scope: Namespaced
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: byoh-system, name: byoh-webhook-service, path: /convert}}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: byoh-controller-manager
  namespace: byoh-system
  labels: {cluster.x-k8s.io/provider: infrastructure-byoh}
spec:
  replicas: 0
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}}
    spec: {containers: [{name: manager, image: "lab.invalid/earlier:v0.5.0"}]}
---
apiVersion: v1
kind: Service
metadata:
  name: byoh-webhook-service
  namespace: byoh-system
  labels: {cluster.x-k8s.io/provider: infrastructure-byoh}
spec: {ports: [{port: 443}], selector: {control-plane: controller-manager}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: byoh-secret-reader-clusterrole-binding
  labels: {cluster.x-k8s.io/provider: infrastructure-byoh}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: byoh-secret-reader-clusterrole}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "byoh:hosts"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: byoh-validating-webhook-configuration
  labels: {cluster.x-k8s.io/provider: infrastructure-byoh}
webhooks:
- name: vbyohost.kb.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {service: {namespace: byoh-system, name: byoh-webhook-service}}
  rules: [{apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], operations: [DELETE], resources: [byohosts]}]
