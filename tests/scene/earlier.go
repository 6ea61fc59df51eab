package scene

import (
	"context"
	"fmt"
)

// earlierObjects are a host and its machine as the BYOH providers before ours stored them.
const earlierObjects = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoHost
metadata:
  name: %[1]s
  labels:
    cluster.x-k8s.io/cluster-name: my-cluster
    byoh.infrastructure.cluster.x-k8s.io/byomachine-name: %[2]s.%[1]s-machine
    purpose: gpu
  annotations:
    byoh.infrastructure.cluster.x-k8s.io/k8sversion: v1.34.3
    byohost.infrastructure.cluster.x-k8s.io/lease: "{}"
spec:
  bootstrapSecret: {kind: Secret, namespace: %[2]s, name: %[1]s-machine}
  uninstallationScript: echo uninstall
  labels: {team: earlier, rack: a}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoMachine
metadata:
  name: %[1]s-machine
  labels: {cluster.x-k8s.io/cluster-name: my-cluster}
  finalizers: [byomachine.infrastructure.cluster.x-k8s.io]
spec:
  providerID: %[3]q
  joinMode: tlsBootstrap
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: %[1]s-machine
  labels: {team: earlier}
spec:
  clusterName: my-cluster
  bootstrap: {dataSecretName: gone}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ByoMachine, name: %[1]s-machine}
`

// PlantEarlierClaim stores a host that another provider has claimed for the Machine <host>-machine. The
// manager is stopped meanwhile, as it is not there yet when such objects are made.
func (s *Scene) PlantEarlierClaim(ctx context.Context, host, providerID string) error {
	s.Lab.StopManager()
	if _, err := s.Apply(ctx, fmt.Sprintf(earlierObjects, host, s.Namespace, providerID)); err != nil {
		return err
	}
	_, err := s.Kubectl(ctx, "patch", "byohost", host, "--subresource=status", "--type=merge", fmt.Sprintf(
		`-p={"status":{"machineRef":{"kind":"ByoMachine","namespace":%q,"name":"%s-machine"},"conditions":[{"type":"K8sNodeBootstrapSucceeded","status":"True"}]}}`,
		s.Namespace, host))
	if err == nil {
		_, err = s.Kubectl(ctx, "wait", "byomachine", host+"-machine", "--for=jsonpath={.metadata.ownerReferences[0].kind}=Machine", "--timeout=90s")
	}
	if err != nil {
		return err
	}
	return s.Lab.StartManager(ctx)
}
