// Package install_test checks the chart and the manager's start, as far as that needs no kubelet.
package install_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/lab"
)

const (
	checkout = "../../.."
	chart    = checkout + "/charts/fromzero"
)

var (
	// bare has neither Cluster API nor cert-manager.
	bare *lab.Cluster
	ctx  context.Context
)

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	ctx = t.Context()
	RunSpecs(t, "Install")
}

var _ = BeforeSuite(func() {
	var err error
	bare, err = lab.StartCluster(ctx, lab.ClusterOptions{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(bare.Stop)
})
