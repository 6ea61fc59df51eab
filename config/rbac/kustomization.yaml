resources:
- role.yaml
- manager.yaml
- enrolment.yaml
- people.yaml
