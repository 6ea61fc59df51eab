// Package plugin_test runs the kubectl plugin against a lab in which faults are planted.
package plugin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var (
	management *lab.Lab
	program    string
)

func TestPlugin(t *testing.T) {
	suite.Run(t, "Plugin", suite.Timeouts{})
}

var _ = BeforeSuite(func(ctx context.Context) {
	program = suite.Must(lab.PluginPath(ctx))
	management = suite.StartLab(ctx, lab.Options{
		Lean:        &lab.Lean{},
		ManagerArgs: []string{"--host-heartbeat-timeout=20s", "--host-cleanup-timeout=30s"},
	})
	Expect(management.Submit(ctx, metav1.NamespaceSystem, clusterDNS)).To(Succeed())
})

// clusterDNS keeps the doctor from warning that a cluster has none.
const clusterDNS = "{apiVersion: v1, kind: Service, metadata: {name: kube-dns}, spec: {ports: [{port: 53}]}}"

type outcome struct {
	Status         int
	Stdout, Stderr string
}

func run(ctx context.Context, path string, args ...string) outcome {
	GinkgoHelper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+management.KubeconfigPath), &stdout, &stderr
	Expect(cmd.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// pluginFixture is a fixture, with what the plugin's user does there.
type pluginFixture struct{ *fixture.Fixture }

func newFixture(ctx context.Context, options fixture.Options) pluginFixture {
	GinkgoHelper()
	return pluginFixture{suite.Must(fixture.New(ctx, management, options))}
}

func (s pluginFixture) plugin(ctx context.Context, args ...string) outcome {
	GinkgoHelper()
	return run(ctx, program, append(args, "--namespace", s.Namespace)...)
}

func (s pluginFixture) kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	return suite.Must(s.Kubectl(ctx, args...))
}

// findings runs the doctor, with --patience=0 unless the arguments override it.
func (s pluginFixture) findings(ctx context.Context, args ...string) []doctor.Finding {
	GinkgoHelper()
	got := s.plugin(ctx, append([]string{"doctor", "--output=json", "--patience=0"}, args...)...)
	var report doctor.Report
	Expect(json.Unmarshal([]byte(got.Stdout), &report)).To(Succeed(), got.Stderr)
	Expect(got.Status).To(Equal(map[bool]int{true: 0, false: 1}[!report.Has(doctor.Problem)]))
	return report.Findings
}

// diagnose waits until the doctor gives these reasons and no others, and returns its findings.
func (s pluginFixture) diagnose(ctx context.Context, reasons []string, args ...string) (findings []doctor.Finding) {
	GinkgoHelper()
	Eventually(ctx, func() (found []string) {
		findings = s.findings(ctx, args...)
		for _, finding := range findings {
			found = append(found, finding.Reason)
		}
		return found
	}).Should(ConsistOf(reasons), func() string { return fmt.Sprintf("%+v", findings) })
	return findings
}

func (s pluginFixture) expectHealthy(ctx context.Context, args ...string) {
	GinkgoHelper()
	s.diagnose(ctx, nil, args...)
}

// wordsOf returns the arguments that a shell would give to the program that starts a line.
func wordsOf(ctx context.Context, line string) []string {
	GinkgoHelper()
	name, _, _ := strings.Cut(line, " ")
	got := run(ctx, "sh", "-c", name+`() { printf '%s\0' "$@"; }; `+line)
	Expect(got.Status).To(BeZero(), got.Stderr)
	return strings.Split(strings.TrimSuffix(got.Stdout, "\x00"), "\x00")
}

// runPrinted runs printed kubectl commands as they are.
func runPrinted(ctx context.Context, commands ...string) {
	GinkgoHelper()
	for _, command := range commands {
		if args := wordsOf(ctx, command); args[0] == "fromzero" {
			Expect(run(ctx, program, args[1:]...)).To(HaveField("Status", 0))
		} else {
			_, _, err := management.Kubectl(ctx, "", args...)
			Expect(err).NotTo(HaveOccurred(), command)
		}
	}
}

// startHost enrols a GPU host with a bootstrap kubeconfig, and names it after the namespace.
func (s pluginFixture) startHost(ctx context.Context, file []byte, labels map[string]string) *simhost.Host {
	GinkgoHelper()
	host := suite.NewHost(simhost.Options{
		Name: s.Namespace + "-a", CPUs: 20, Memory: "60Gi", GPUs: 1, Labels: labels, HeartbeatInterval: time.Second,
	})
	host.StartAgent(file)
	suite.AwaitState(ctx, s.Fixture, host.Name, infrav1.HostReady)
	return host
}

// withPool applies examples/gpu-pool.yaml over one host, and waits for the group to have its capacity.
func (s pluginFixture) withPool(ctx context.Context) *simhost.Host {
	GinkgoHelper()
	host := s.startHost(ctx, suite.Must(s.Enrolment(ctx)), map[string]string{"purpose": "gpu"})
	s.kubectl(ctx, "apply", "-f", management.Example("gpu-pool.yaml"))
	Eventually(ctx, s.Group).WithArguments("gpu").
		Should(HaveField("Annotations", And(ContainElement("20"), HaveKeyWithValue(nodegroup.MaxSizeKey, "1"))))
	return host
}

// writeAutoscalerStatus writes the autoscaler's status ConfigMap. A real autoscaler would not survive some of the specs' faults.
func (s pluginFixture) writeAutoscalerStatus(ctx context.Context, ago time.Duration, replacements ...string) {
	GinkgoHelper()
	replacements = append(replacements, "$NAMESPACE", s.Namespace, "$TIME", time.Now().Add(-ago).UTC().String())
	status := strings.NewReplacer(replacements...).Replace(string(suite.Must(os.ReadFile("testdata/autoscaler-status.yaml"))))
	Expect(s.Workload.Submit(ctx, metav1.NamespaceSystem, status)).To(Succeed())
}

func (s pluginFixture) removeAutoscalerStatus(ctx context.Context) {
	GinkgoHelper()
	_, _, err := s.Workload.Kubectl(ctx, "", "delete", "configmap", "cluster-autoscaler-status", "-n", "kube-system", "--ignore-not-found")
	Expect(err).NotTo(HaveOccurred())
}
