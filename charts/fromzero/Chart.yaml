apiVersion: v2
name: fromzero
description: Cluster Autoscaler's scale from zero for Cluster API, with a provider for your own hosts
version: 0.7.0
appVersion: v0.7.0
# For ValidatingAdmissionPolicy.
kubeVersion: ">=1.30.0-0"
home: https://github.com/fromzero-dev/fromzero
