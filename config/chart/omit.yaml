# The patch's target says what goes; kustomize wants a kind and a name here all the same.
$patch: delete
kind: Omitted
metadata:
  name: omitted
