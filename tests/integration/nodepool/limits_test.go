package nodepool_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var _ = It("A pool keeps an idle group, with its edits, while a quota misspells its namespace", func(ctx context.Context) {
	host := enrol(ctx, 1, "a")
	suite.Must(s.Kubectl(ctx, "label", "byohost", host.Name, infrav1.SharedLabel+"=true", "fleet="+s.Namespace))
	// The pools of later specs would select it.
	DeferCleanup(func(ctx context.Context) {
		suite.Must(s.Kubectl(ctx, "label", "byohost", host.Name, infrav1.SharedLabel+"-"))
	})
	applyAsTenant(ctx)
	Eventually(ctx, s.Group).WithArguments(small).Should(haveMax(1))
	suite.Must(s.Kubectl(ctx, "annotate", "machinedeployment", small, nodegroup.ProvisionTimeKey+"=40m"))

	quota := fixture.Quota(s.Namespace, map[string]string{"fleet": s.Namespace}, infrav1.NamespaceQuota{Name: "misspelt"})
	Expect(management.Client.Create(ctx, quota)).To(Succeed())
	Eventually(ctx, pool).Should(fixture.HaveCondition(infrav1.CanGrowCondition, "False", HaveField("Message", ContainSubstring("quota"))))
	Eventually(ctx, s.Group).WithArguments(small).Should(haveMax(0))

	Expect(management.Client.Delete(ctx, quota)).To(Succeed())
	Eventually(ctx, s.Group).WithArguments(small).
		Should(And(haveMax(1), HaveField("Annotations", HaveKeyWithValue(nodegroup.ProvisionTimeKey, "40m"))))
})

var _ = It("The doctor blames a pool's maxSize for a pod that only an idle group would fit", func(ctx context.Context) {
	host := enrol(ctx, 1, "a")
	enrol(ctx, 8, "a")
	applyAsTenant(ctx)
	join(ctx, small, host)
	patchPool(ctx, `{"maxSize": 1}`)
	Eventually(ctx, s.Group).WithArguments(large).Should(haveMax(0))
	suite.Must(s.StartWorkload(ctx, fixture.GPUPod("lab.invalid/none", infrav1.ResourceNVIDIAGPU, 8)))
	Eventually(ctx, s.Pods).Should(HaveLen(1))

	pod := suite.Must(s.Pods(ctx))[0]
	report, err := s.Plugin(ctx, "doctor", "--pod="+pod.Namespace+"/"+pod.Name)
	Expect(err).To(HaveOccurred())
	Expect(report).To(And(ContainSubstring("AtMaxSize"), ContainSubstring("spec.maxSize"), Not(ContainSubstring("NodeTooSmall"))))
	report, _ = s.Plugin(ctx, "doctor", large)
	Expect(report).To(And(ContainSubstring("Examined 1 group"), Not(ContainSubstring("NotAutoscaled"))))
})
