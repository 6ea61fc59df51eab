// Package cleanup_test takes simulated hosts through a claim and back to their pool.
package cleanup_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/fromzero-dev/fromzero/tests/integration/simpool"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var management *lab.Lab

func TestCleanup(t *testing.T) { suite.Run(t, "Cleanup", suite.Timeouts{}) }

var _ = BeforeSuite(func(ctx context.Context) { management = simpool.StartLab(ctx) })

var _ = JustAfterEach(func() { suite.ReportLogs(management, "manager") })
