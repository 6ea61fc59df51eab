resources:
- role.yaml
- manager.yaml
- enrolment.yaml
