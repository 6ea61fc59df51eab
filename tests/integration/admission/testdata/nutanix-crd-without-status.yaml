# Stands in for the Nutanix provider's CRD up to v1.9.2.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nutanixmachinetemplates.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1beta1}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: NutanixMachineTemplate, plural: nutanixmachinetemplates}
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
