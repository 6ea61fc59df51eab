resources:
- authority.yaml
- certificate.yaml
