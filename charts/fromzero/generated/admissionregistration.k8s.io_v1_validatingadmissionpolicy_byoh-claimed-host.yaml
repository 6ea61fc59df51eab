apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
  name: byoh-claimed-host
  namespace: byoh-system
spec:
  matchConstraints:
    resourceRules:
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - byohosts
  validations:
  - expression: '!oldObject.?spec.?claim.hasValue() || has(oldObject.spec.claim.releasingSince)
      || ''clusterctl.cluster.x-k8s.io/delete-for-move'' in oldObject.metadata.?annotations.orValue({})'
    messageExpression: '''the host is claimed by Machine '' + oldObject.spec.claim.machine
      + ''; set spec.cordoned on the host, delete that Machine, and then delete the
      host'''
