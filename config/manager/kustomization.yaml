resources:
- manager.yaml
- election.yaml
- metrics.yaml
