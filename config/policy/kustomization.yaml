resources:
- bounds.yaml
- claimed-host.yaml
