// Package hosts_test runs the BYOH provider against a real API server and Cluster API, with the real
// agent on simulated hosts.
package hosts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/scene"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

const (
	heartbeatInterval = 2 * time.Second
	heartbeatTimeout  = 10 * time.Second
)

var (
	management *lab.Lab
	hostSerial atomic.Int32
)

func TestHosts(t *testing.T) {
	suite.Run(t, "Hosts", suite.Patience{})
}

var _ = BeforeSuite(func(ctx context.Context) {
	management = suite.StartLab(ctx, lab.Options{
		FeatureGates: []string{"ReconcilerRateLimiting=false"},
		ManagerArgs: []string{
			fmt.Sprint("--host-heartbeat-timeout=", heartbeatTimeout), "--host-cleanup-timeout=8s", "--host-gpu-timeout=3s",
		},
	})
})

var _ = JustAfterEach(func() { suite.ReportLogs(management, "manager") })

func testdata(path ...string) string {
	GinkgoHelper()
	return string(suite.Must(os.ReadFile(filepath.Join(path...))))
}

// newHost makes a simulated host with a name that no other spec uses.
func newHost(options simhost.Options) *simhost.Host {
	GinkgoHelper()
	if options.Name == "" {
		options.Name = fmt.Sprintf("host-%03d", hostSerial.Add(1))
	}
	options.HeartbeatInterval = heartbeatInterval
	return suite.NewHost(options)
}

// enrol returns hosts that are Ready.
func enrol(ctx context.Context, s *scene.Scene, count int, options simhost.Options) []*simhost.Host {
	GinkgoHelper()
	file := suite.Must(s.Enrolment(ctx))
	hosts := make([]*simhost.Host, count)
	for i := range hosts {
		hosts[i] = newHost(options)
		hosts[i].StartAgent(file)
	}
	for _, host := range hosts {
		suite.AwaitState(ctx, s, host.Name, infrav1.HostReady)
	}
	return hosts
}

func gpuHost() simhost.Options {
	return simhost.Options{CPUs: 20, Memory: "60Gi", GPUs: 1, Labels: map[string]string{"purpose": "gpu"}}
}

// applyPool applies examples/gpu-pool.yaml, whose group is named gpu.
func applyPool(ctx context.Context, s *scene.Scene) {
	GinkgoHelper()
	suite.Must(s.Kubectl(ctx, "apply", "-f", management.Example("gpu-pool.yaml")))
}

// joinedHost returns a host that is the one Node of the group gpu.
func joinedHost(ctx context.Context, s *scene.Scene) *simhost.Host {
	GinkgoHelper()
	host := enrol(ctx, s, 1, gpuHost())[0]
	applyPool(ctx, s)
	Expect(s.Scale(ctx, "gpu", 1)).To(Succeed())
	suite.AwaitState(ctx, s, host.Name, infrav1.HostInUse)
	return host
}
