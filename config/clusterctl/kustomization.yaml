# infrastructure-components.yaml, whose variables clusterctl fills in.
resources:
- ../default

patches:
- target:
    kind: Deployment
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/env
      value:
      - name: MANUAL_CSR_APPROVAL
        value: ${MANUAL_CSR_APPROVAL:=disable}
