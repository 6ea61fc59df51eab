# Deleting a host ends its agent's access, which would leave a Node running that nothing can release.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: claimed-host
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [infrastructure.cluster.x-k8s.io]
      apiVersions: ["*"]
      resources: [byohosts]
      operations: [DELETE]
  validations:
  - expression: >-
      !oldObject.?spec.?claim.hasValue() ||
      has(oldObject.spec.claim.releasingSince) ||
      'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.?annotations.orValue({})
    messageExpression: >-
      'the host is claimed by Machine ' + oldObject.spec.claim.machine +
      '; set spec.cordoned on the host, delete that Machine, and then delete the host'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: claimed-host
spec:
  policyName: claimed-host
  validationActions: [Deny]
