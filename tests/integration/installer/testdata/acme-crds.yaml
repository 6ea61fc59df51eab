# A third party's installer. The specs play its controller.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acmeinstallertemplates.acme.example.com
spec:
  group: acme.example.com
  names: {kind: AcmeInstallerTemplate, plural: acmeinstallertemplates}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acmeinstallers.acme.example.com
spec:
  group: acme.example.com
  names: {kind: AcmeInstaller, plural: acmeinstallers}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
