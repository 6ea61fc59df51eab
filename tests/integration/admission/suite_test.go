// Package admission_test sends each rule through a real API server, beside Cluster API's own webhooks.
package admission_test

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fromzero-dev/fromzero/apis/nutanix"
	"github.com/fromzero-dev/fromzero/tests/lab"
)

var (
	env *lab.Lab
	ctx context.Context
	// namespace is new for each spec.
	namespace string
)

func TestAdmission(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	ctx = t.Context()
	RunSpecs(t, "Admission")
}

var _ = BeforeSuite(func() {
	Expect(nutanix.AddToScheme(lab.Scheme)).To(Succeed())
	var err error
	env, err = lab.Start(ctx, lab.Options{
		Manifests:    []string{"testdata/provider-crds.yaml"},
		FeatureGates: []string{"MachineTaintPropagation=true"},
		// The hosts here are objects with no agent, and renew their Leases only once.
		ManagerArgs: []string{"--host-heartbeat-timeout=1h"},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

var _ = BeforeEach(createNamespace)

func createNamespace() {
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	Expect(env.Client.Create(ctx, created)).To(Succeed())
	namespace = created.Name
}

var _ = JustAfterEach(func() {
	if log, err := os.ReadFile(env.LogPath("manager")); err == nil && CurrentSpecReport().Failed() {
		GinkgoWriter.Printf("The end of the manager's log:\n%s", log[max(0, len(log)-3000):])
	}
})
