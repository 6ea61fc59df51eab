//go:build e2e

// Package upgrade_test upgrades the latest release to this checkout, under hosts with a real kubelet.
package upgrade_test

import (
	"testing"
	"time"

	"github.com/fromzero-dev/fromzero/tests/suite"
)

func TestUpgrade(t *testing.T) {
	suite.Run(t, "Upgrade", suite.Timeouts{Eventually: 3 * time.Minute})
}
