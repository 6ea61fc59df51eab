//go:build e2e

package kubeadm_test

import (
	"context"
	"fmt"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

// A host is a test host whose name is its role in the example.
type host struct {
	*testhost.Host
	// unclaimed is its listing from before its first claim.
	unclaimed []string
}

func boot(ctx context.Context, role string) *host {
	GinkgoHelper()
	h := &host{Host: suite.Must(network.Boot(ctx, testhost.Options{Name: role}))}
	DeferCleanup(h.Stop)
	// The agent installs nothing here, so this is the operator's to set. Test hosts do not read sysctl.d.
	h.write(ctx, "/etc/tmpfiles.d/forwarding.conf", "w /proc/sys/net/ipv4/ip_forward - - - - 1\n")
	suite.Must(h.Exec(ctx, "systemd-tmpfiles", "--create", "forwarding.conf"))
	return h
}

func (h *host) write(ctx context.Context, path, content string) {
	GinkgoHelper()
	Expect(h.WriteFile(ctx, path, []byte(content), 0o644)).To(Succeed())
}

func (h *host) enrol(ctx context.Context) {
	GinkgoHelper()
	Expect(h.StartAgent(ctx, suite.Must(s.Enrolment(ctx)), "--skip-installation", "--label=role="+h.Name)).To(Succeed())
	h.await(ctx, infrav1.HostReady)
	h.unclaimed = suite.Must(h.Listing(ctx))
}

func (h *host) await(ctx context.Context, state infrav1.HostState) {
	GinkgoHelper()
	suite.AwaitState(ctx, s, h.Name, state)
}

// awaitClean waits for the host to be free, and finds it as it was before any claim.
func (h *host) awaitClean(ctx context.Context) {
	GinkgoHelper()
	h.await(ctx, infrav1.HostReady)
	Expect(cmp.Diff(h.unclaimed, suite.Must(h.Listing(ctx)))).To(BeEmpty())
}

// A stage is a point in kubelet's start, for which kubeadm waits.
type stage struct {
	directive, state string
}

var (
	beforeKubelet = stage{"ExecStartPre", "start-pre"}
	afterKubelet  = stage{"ExecStartPost", "start-post"}
)

// stallKubelet makes kubelet's next start, and only that one, hang at a stage.
func (h *host) stallKubelet(ctx context.Context, at stage) {
	GinkgoHelper()
	const dropIn = "[Service]\nTimeoutStartSec=infinity\n%s=/bin/sh -c 'if rm /run/stall; then exec sleep infinity; fi'\n"
	h.write(ctx, "/run/stall", "")
	h.write(ctx, "/run/systemd/system/kubelet.service.d/stall.conf", fmt.Sprintf(dropIn, at.directive))
	suite.Must(h.Exec(ctx, "systemctl", "daemon-reload"))
}

// awaitStall returns with `kubeadm join` half done, and stuck.
func (h *host) awaitStall(ctx context.Context, at stage) {
	GinkgoHelper()
	Eventually(ctx, h.Exec).WithArguments("systemctl", "show", "--value", "--property=SubState", "kubelet").Should(Equal(at.state + "\n"))
	Expect(h.Exec(ctx, "pgrep", "--list-full", "--exact", "kubeadm")).To(ContainSubstring("kubeadm join"))
}

func (h *host) killAgent(ctx context.Context) error {
	_, err := h.Exec(ctx, "systemctl", "kill", "--signal=KILL", "--kill-whom=main", testhost.AgentUnit)
	return err
}
