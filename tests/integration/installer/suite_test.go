// Package installer_test runs the installer contract against a real API server and Cluster API, with the
// real agent on simulated hosts.
package installer_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/install/installtest"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/scene"
)

const (
	group  = "workers"
	debian = "ID=debian\nVERSION_ID=12\nPRETTY_NAME=\"Debian 12\"\n"
	// exampleRef is the installerRef of examples/installer.yaml.
	exampleRef = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\n        kind: K8sInstallerConfigTemplate\n        name: workers"
)

var (
	management *lab.Lab
	depot      *installtest.Depot
	hostSerial atomic.Int32
	s          *scene.Scene
)

func TestInstaller(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Installer")
}

var _ = BeforeSuite(func(ctx context.Context) {
	klog.SetLogger(GinkgoLogr)
	log.SetLogger(GinkgoLogr)
	management = must(lab.Start(ctx, lab.Options{
		FeatureGates: []string{"ReconcilerRateLimiting=false"},
		Manifests:    []string{must(filepath.Abs("testdata/acme-crds.yaml"))},
	}))
	DeferCleanup(management.Stop)
	// The agents run in this process, and must not find the machine's registry logins.
	logins := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600)).To(Succeed())
	GinkgoT().Setenv("DOCKER_CONFIG", logins)
	depot = must(installtest.Start(ctx, netip.MustParseAddr("127.0.0.1")))
	DeferCleanup(depot.Stop)
	bundle := installtest.Files{"bin/kubelet": "the bundle's kubelet", "bin/kubeadm": "kubeadm", "cni/bin/bridge": "bridge"}
	must(depot.PushBundle(ctx, "ours", "v1.34.3", bundle.TarGz()))
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		output := must(os.ReadFile(management.LogPath("manager")))
		AddReportEntry("the manager's log ends", string(output[max(0, len(output)-4000):]), ReportEntryVisibilityFailureOrVerbose)
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func newScene(ctx context.Context) { s = must(scene.New(ctx, management, scene.Options{})) }

// enrol returns a Ready host of the group's pool, which has what the installer needs of a distribution.
func enrol(ctx context.Context, osRelease string, installs bool) *simhost.Host {
	GinkgoHelper()
	host := must(simhost.New(GinkgoT().TempDir(), simhost.Options{
		Name: fmt.Sprintf("host-%03d", hostSerial.Add(1)), Labels: map[string]string{"purpose": group}, Installs: installs, Log: GinkgoLogr,
	}))
	DeferCleanup(host.Stop)
	for file, content := range (installtest.Files{
		"/etc/os-release": osRelease, "/usr/bin/mount": "", "/usr/sbin/iptables": "", "/proc/filesystems": "overlay",
		"/proc/sys/net/ipv4/ip_forward": "0\n", "/proc/sys/net/bridge/bridge-nf-call-iptables": "1", "/proc/sys/net/bridge/bridge-nf-call-ip6tables": "1",
	}) {
		Expect(host.WriteFile(file, content)).To(Succeed())
	}
	host.StartAgent(must(s.Enrolment(ctx)))
	awaitState(ctx, host, infrav1.HostReady)
	return host
}

// startGroup applies examples/installer.yaml for the depot's bundle, with pairs of old and new text, and scales it to one.
func startGroup(ctx context.Context, edits ...string) {
	GinkgoHelper()
	manifests := string(must(os.ReadFile(management.Example("installer.yaml"))))
	source := fmt.Sprintf("bundleRepo: %s\n      bundleOS: ours\n      caBundle: %q", depot.Repository, depot.CA)
	for edit := range slices.Chunk(append([]string{"bundleRepo: online", source, "installerRef:", "manageKubeProxy: false\n      installerRef:"}, edits...), 2) {
		Expect(manifests).To(ContainSubstring(edit[0]))
		manifests = strings.Replace(manifests, edit[0], edit[1], 1)
	}
	must(s.Apply(ctx, manifests))
	Expect(s.Scale(ctx, group, 1)).To(Succeed())
}

func awaitState(ctx context.Context, host *simhost.Host, state infrav1.HostState) {
	GinkgoHelper()
	Eventually(ctx, s.Host).WithArguments(host.Name).Should(HaveField("Status.State", state))
}

// awaitMachine returns the group's one ByoMachine, once it matches.
func awaitMachine(ctx context.Context, matchers ...OmegaMatcher) (byoMachine infrav1.ByoMachine) {
	GinkgoHelper()
	Eventually(ctx, s.ByoMachines).Should(ContainElement(And(matchers...), &byoMachine))
	return byoMachine
}

func read(host *simhost.Host, file string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(host.Path(file))))
}
