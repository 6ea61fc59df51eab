// These specs run the real vcloud-provider against a fake of the VCloud API.
package vcloud_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/fromzero-dev/fromzero/tests/lab"
)

const checkout = "../../.."

var (
	providerBinary string
	// cluster has no Cluster API, and none of Fromzero's other parts.
	cluster *lab.Cluster
)

func TestVCloud(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "VCloud provider")
}

var _ = BeforeSuite(func(ctx context.Context) {
	var err error
	providerBinary, err = gexec.Build("github.com/fromzero-dev/fromzero/cmd/vcloud-provider")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)

	cluster, err = lab.StartCluster(ctx, lab.ClusterOptions{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Stop)
})
