//go:build e2e

// Package install_test installs what `make release` wrote to dist/, in each way that a user can.
package install_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/podlab"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var (
	env *podlab.Lab
	ctx context.Context
)

func TestInstall(t *testing.T) {
	ctx = t.Context()
	suite.Run(t, "Install", suite.Timeouts{Eventually: 2 * time.Minute, Polling: 250 * time.Millisecond})
}

var _ = BeforeSuite(func() {
	Expect(certmanagerv1.AddToScheme(lab.Scheme)).To(Succeed())
	env = suite.Must(podlab.Start(ctx))
	DeferCleanup(env.Stop)
	Expect(env.Node.ImportImage(ctx, released("fromzero-image.tar"))).To(Succeed())
})

// A cluster holds one Fromzero, so each installer starts from what the one before left behind.
var _ = Describe("Fromzero", Ordered, func() {
	Describe("after an earlier provider", migrationSpecs)
	Describe("from its chart", helmSpecs)
	Describe("from clusterctl", clusterctlSpecs)
	Describe("under Tilt", tiltSpecs)
})

var _ = JustAfterEach(func() {
	if !CurrentSpecReport().Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "pods,certificates", "--all-namespaces"},
		{"logs", "--namespace", releaseNamespace, "--selector", managerSelector, "--tail=20"},
		{"logs", "--namespace", providerNamespace, "--selector", managerSelector, "--tail=20"},
	} {
		stdout, stderr, _ := env.Kubectl(ctx, "", args...)
		GinkgoWriter.Println(stdout, stderr)
	}
})

// released returns the one file in dist/ that matches a pattern.
func released(pattern string) string {
	GinkgoHelper()
	matches, err := filepath.Glob(filepath.Join(env.Checkout, "dist", pattern))
	Expect(matches, err).To(HaveLen(1), "make release should have written dist/%s", pattern)
	return matches[0]
}

func releaseVersion() string {
	return filepath.Base(released("infrastructure-byoh/*"))
}

func kubectl(args ...string) (string, error) {
	stdout, _, err := env.Kubectl(ctx, "", args...)
	return stdout, err
}

// run returns all that a command prints. variables are added to its environment.
func run(dir string, variables []string, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// copyOfCheckout is for a spec that changes files. It leaves out what make writes.
func copyOfCheckout() string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	const script = `tar -c --exclude ./.git --exclude ./.lab --exclude ./bin --exclude ./dist . | tar -x -C "$0"`
	Expect(run(env.Checkout, nil, "sh", "-c", script, dir)).Error().To(Succeed())
	return dir
}
