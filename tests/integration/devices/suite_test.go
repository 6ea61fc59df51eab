// Package devices_test checks what the autoscaler is told of simulated hosts with every kind of accelerator.
package devices_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/integration/simpool"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var (
	management *lab.Lab
	s          *fixture.Fixture
)

func TestDevices(t *testing.T) { suite.Run(t, "Devices", suite.Timeouts{}) }

var _ = BeforeSuite(func(ctx context.Context) { management = simpool.StartLab(ctx) })

var _ = BeforeEach(func(ctx context.Context) { s = suite.NewFixture(ctx, management, fixture.Options{}) })

var _ = JustAfterEach(func() { suite.ReportLogs(management, "manager") })
