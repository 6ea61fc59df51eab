//go:build e2e

// Package kubeadm_test builds examples/kubeadm-cluster.yaml on real hosts, with Cluster API's own
// kubeadm controllers.
package kubeadm_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var (
	network *testhost.Network
	s       *fixture.Fixture
)

func TestKubeadm(t *testing.T) {
	suite.Run(t, "Kubeadm", suite.Timeouts{Eventually: 5 * time.Minute, Polling: 500 * time.Millisecond})
}

var _ = BeforeSuite(func(ctx context.Context) {
	network = suite.Must(testhost.NewNetwork(ctx))
	management := suite.StartLab(ctx, lab.Options{
		ClusterOptions: lab.ClusterOptions{Address: testhost.Gateway},
		Kubeadm:        true,
	})
	s = suite.Must(fixture.New(ctx, management, fixture.Options{NoCluster: true}))
})

var _ = JustAfterEach(func(ctx context.Context) {
	if !CurrentSpecReport().Failed() {
		return
	}
	AddReportEntry("objects", suite.Must(s.Kubectl(ctx, "get", "kubeadmcontrolplanes,machines,byomachines,byohosts", "--output=wide")))
	suite.ReportLogs(s.Lab, "manager", "kubeadm-control-plane")
})
