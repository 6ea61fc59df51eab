package isolation_test

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/integration/simpool"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var _ = It("Two clones with one name and credential are reported, and kept out of the pool until one stops", func(ctx context.Context) {
	s := suite.NewFixture(ctx, management, fixture.Options{NoCluster: true})
	original := simpool.Enrol(ctx, s, 1, simhost.Options{})[0]
	clone := simpool.NewHost(simhost.Options{Name: original.Name, CPUs: 2})
	Expect(clone.WriteFile(simhost.CredentialFile, string(suite.Must(os.ReadFile(original.Path(simhost.CredentialFile)))))).To(Succeed())
	clone.StartAgent(nil)
	Eventually(ctx, s.Host).WithArguments(original.Name).Should(And(HaveField("Status.State", infrav1.HostQuarantined),
		fixture.HaveCondition(infrav1.AgentUniqueCondition, "False", HaveField("Reason", infrav1.DuplicateAgentReason))))

	By("ending their fight over the status")
	Eventually(func(g Gomega) {
		version := suite.Must(s.Host(ctx, original.Name)).ResourceVersion
		g.Consistently(ctx, s.Host).WithArguments(original.Name).Should(HaveField("ResourceVersion", version))
	}).Should(Succeed())

	clone.Stop()
	Eventually(ctx, s.Host).WithArguments(original.Name).Should(And(HaveField("Status.State", infrav1.HostReady),
		HaveField("Labels", HaveKeyWithValue(infrav1.CPULabel, "4")), Not(fixture.HaveCondition(infrav1.AgentUniqueCondition, "False"))))
})
