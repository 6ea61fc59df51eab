apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    app.kubernetes.io/name: fromzero
    cluster.x-k8s.io/provider: infrastructure-byoh
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta1
    clusterctl.cluster.x-k8s.io: ""
  name: k8sinstallerconfigtemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: K8sInstallerConfigTemplate
    listKind: K8sInstallerConfigTemplateList
    plural: k8sinstallerconfigtemplates
    singular: k8sinstallerconfigtemplate
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: K8sInstallerConfigTemplate is what a ByoMachine's installerRef
          names.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: K8sInstallerConfigTemplateSpec describes the installer configs
              of a group.
            properties:
              template:
                description: template is cloned for each ByoMachine.
                properties:
                  spec:
                    description: spec is each K8sInstallerConfig's spec.
                    properties:
                      bundleRepo:
                        description: bundleRepo is the prefix of an OCI repository,
                          or the word online.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: bundleRepo is a repository such as registry.example.com/byoh,
                            or the word online
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._:/-]*$')
                      bundleType:
                        description: bundleType is k8s.
                        maxLength: 63
                        type: string
                    required:
                    - bundleRepo
                    - bundleType
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: K8sInstallerConfigTemplateStatus is empty.
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
