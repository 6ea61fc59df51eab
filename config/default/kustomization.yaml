namespace: byoh-system

# The API server calls mutating webhooks in name order. Ours must come before capi-…, which defaults
# replicas from the bounds that we correct.
namePrefix: byoh-

labels:
- pairs:
    cluster.x-k8s.io/provider: infrastructure-byoh

resources:
- ../crd
- ../rbac
- ../policy
- ../manager
- ../webhook
- ../certmanager

patches:
- target:
    kind: (Mutating|Validating)WebhookConfiguration
  patch: |
    - op: add
      path: /metadata/annotations
      value:
        cert-manager.io/inject-ca-from: byoh-system/byoh-serving-cert
