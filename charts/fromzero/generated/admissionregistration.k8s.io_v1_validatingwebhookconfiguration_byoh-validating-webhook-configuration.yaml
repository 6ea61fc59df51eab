apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    cert-manager.io/inject-ca-from: byoh-system/byoh-serving-cert
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: byoh-webhook-service
      namespace: byoh-system
      path: /validate-nodegroup
  failurePolicy: Ignore
  matchConditions:
  - expression: '!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind
      == ''MachineDeployment'')'
    name: not-part-of-a-deployment
  - expression: oldObject == null || object.metadata.?annotations != oldObject.metadata.?annotations
    name: annotations-changed
  matchPolicy: Equivalent
  name: validate.nodegroup.fromzero.cluster.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: fromzero.cluster.x-k8s.io/ignore
      operator: NotIn
      values:
      - "true"
  rules:
  - apiGroups:
    - cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - machinedeployments
    - machinesets
    - machinepools
  sideEffects: None
  timeoutSeconds: 2
