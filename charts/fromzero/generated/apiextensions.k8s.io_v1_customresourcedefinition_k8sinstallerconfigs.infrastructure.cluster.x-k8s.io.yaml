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
  name: k8sinstallerconfigs.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: K8sInstallerConfig
    listKind: K8sInstallerConfigList
    plural: k8sinstallerconfigs
    singular: k8sinstallerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bundleRepo
      name: Repository
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: K8sInstallerConfig describes the installation of Kubernetes for
          one ByoMachine.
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
            description: K8sInstallerConfigSpec says where a host gets Kubernetes
              from.
            properties:
              bundleRepo:
                description: bundleRepo is the prefix of an OCI repository, or the
                  word online.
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
          status:
            description: K8sInstallerConfigStatus is the installer's half of the installer
              contract.
            properties:
              installationSecret:
                description: installationSecret names the Secret that says how to
                  install.
                properties:
                  apiGroup:
                    description: apiGroup is the object's group, in place of apiVersion.
                    maxLength: 253
                    type: string
                  apiVersion:
                    description: apiVersion is the object's group and version.
                    maxLength: 317
                    type: string
                  fieldPath:
                    description: fieldPath is accepted and ignored.
                    maxLength: 253
                    type: string
                  kind:
                    description: kind is the object's kind.
                    maxLength: 63
                    type: string
                  name:
                    description: name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: namespace defaults to that of the object that holds
                      the reference.
                    maxLength: 63
                    type: string
                  resourceVersion:
                    description: resourceVersion is accepted and ignored.
                    maxLength: 128
                    type: string
                  uid:
                    description: uid is informative. It is never compared, since a
                      move or a restore changes it.
                    maxLength: 128
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: apiGroup and apiVersion name different groups; give one
                    of them
                  rule: '!has(self.apiGroup) || !has(self.apiVersion) || self.apiVersion.startsWith(self.apiGroup
                    + ''/'')'
              ready:
                description: ready is true once installationSecret exists.
                type: boolean
              uninstallationSecret:
                description: uninstallationSecret names the Secret that says how to
                  uninstall, where that is a separate one.
                properties:
                  apiGroup:
                    description: apiGroup is the object's group, in place of apiVersion.
                    maxLength: 253
                    type: string
                  apiVersion:
                    description: apiVersion is the object's group and version.
                    maxLength: 317
                    type: string
                  fieldPath:
                    description: fieldPath is accepted and ignored.
                    maxLength: 253
                    type: string
                  kind:
                    description: kind is the object's kind.
                    maxLength: 63
                    type: string
                  name:
                    description: name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: namespace defaults to that of the object that holds
                      the reference.
                    maxLength: 63
                    type: string
                  resourceVersion:
                    description: resourceVersion is accepted and ignored.
                    maxLength: 128
                    type: string
                  uid:
                    description: uid is informative. It is never compared, since a
                      move or a restore changes it.
                    maxLength: 128
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: apiGroup and apiVersion name different groups; give one
                    of them
                  rule: '!has(self.apiGroup) || !has(self.apiVersion) || self.apiVersion.startsWith(self.apiGroup
                    + ''/'')'
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
