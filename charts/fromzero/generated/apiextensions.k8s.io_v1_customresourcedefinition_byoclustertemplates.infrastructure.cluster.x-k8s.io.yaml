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
  name: byoclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: ByoClusterTemplate
    listKind: ByoClusterTemplateList
    plural: byoclustertemplates
    shortNames:
    - byoct
    singular: byoclustertemplate
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: ByoClusterTemplate makes ByoClusters for a ClusterClass.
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
            description: ByoClusterTemplateSpec describes the ByoClusters of a ClusterClass.
            properties:
              template:
                description: template is cloned for each Cluster.
                properties:
                  metadata:
                    description: metadata is given to each ByoCluster.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: annotations are copied to each object.
                        maxProperties: 256
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: labels are copied to each object.
                        maxProperties: 256
                        type: object
                    type: object
                  spec:
                    description: spec is each ByoCluster's spec.
                    properties:
                      bundleLookupBaseRegistry:
                        description: 'bundleLookupBaseRegistry is accepted and not
                          read: an installer config names its own repository.'
                        maxLength: 512
                        type: string
                      controlPlaneEndpoint:
                        description: controlPlaneEndpoint is where Nodes reach the
                          API server.
                        properties:
                          host:
                            description: host is a name or an IP address.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: host is a bare name or IP address, with no
                                scheme, port or path
                              rule: '!self.contains(''/'') && (!self.contains('':'')
                                || isIP(self))'
                          port:
                            default: 6443
                            description: port is 6443 when absent or 0.
                            format: int32
                            maximum: 65535
                            minimum: 0
                            type: integer
                        required:
                        - host
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
