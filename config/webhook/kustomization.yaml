resources:
- manifests.yaml
- service.yaml

patches:
- path: scope.yaml
