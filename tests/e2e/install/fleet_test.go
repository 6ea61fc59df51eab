//go:build e2e

package install_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
)

// fleet is the namespace of the host and the Machine that outlive each installation.
const fleet = "fleet"

// joinOneHost makes a Machine of a simulated host.
func joinOneHost() *fixture.Fixture {
	GinkgoHelper()
	Expect(kubectl("create", "namespace", fleet)).Error().To(Succeed())
	s, err := fixture.New(ctx, env.Lab, fixture.Options{Namespace: fleet})
	Expect(err).NotTo(HaveOccurred())
	enrolment, err := s.Enrolment(ctx)
	Expect(err).NotTo(HaveOccurred())
	host, err := simhost.New(GinkgoT().TempDir(), simhost.Options{Name: "gpu-1", GPUs: 1, Labels: map[string]string{"purpose": "gpu"}})
	Expect(err).NotTo(HaveOccurred())
	host.StartAgent(enrolment)
	DeferCleanup(host.Stop)

	Expect(s.Kubectl(ctx, "apply", "--filename", env.Example("gpu-pool.yaml"))).Error().To(Succeed())
	Expect(s.Scale(ctx, "gpu", 1)).To(Succeed())
	Eventually(s.Machines).WithArguments(ctx).Should(ConsistOf(HaveField("Status.NodeRef.Name", "gpu-1")))
	// Its kubelet only pretends to run pods, and must not be given the manager's.
	Expect(kubectl("cordon", "gpu-1")).Error().To(Succeed())
	// The host stops with this spec, and the Machine is to stay however long the others take.
	Expect(s.Kubectl(ctx, "delete", "machinehealthcheck", "gpu")).Error().To(Succeed())
	return s
}

func expectFleetIntact() {
	GinkgoHelper()
	s := fixture.Fixture{Lab: env.Lab, Namespace: fleet}
	staying := HaveField("DeletionTimestamp", BeNil())
	Expect(s.Hosts(ctx)).To(ConsistOf(And(staying, HaveField("Spec.Claim", Not(BeNil())))))
	Expect(s.Machines(ctx)).To(ConsistOf(staying))
	Expect(s.ByoMachines(ctx)).To(ConsistOf(staying))
}
