# What `make generate` carries into charts/fromzero/generated: all but the objects that the chart's
# values shape, which have templates of their own.
resources:
- ../default

patches:
- target: {kind: Namespace|Deployment}
  path: omit.yaml
- target: {kind: Certificate, name: serving-cert}
  path: omit.yaml
