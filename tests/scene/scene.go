// Package scene is the vocabulary that the demo and the specs share: one namespace of a lab, with a
// Cluster in it, and what an operator does there.
package scene

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/lab"
)

const (
	// ClusterName is the Cluster's name in the examples.
	ClusterName = "my-cluster"
	// EnrolmentName is the BootstrapKubeconfig that Enrolment applies.
	EnrolmentName = "bootstrap-kubeconfig"
)

// Options say which cluster a scene's hosts join.
type Options struct {
	// Namespace is made if it is empty.
	Namespace string
	// Workload defaults to the management cluster.
	Workload *lab.Cluster
	// NoControlPlane leaves out the Cluster's controlPlaneRef.
	NoControlPlane bool
	// NoCluster leaves the Cluster to the caller.
	NoCluster bool
}

// A Scene is a namespace with a Cluster that Cluster API has connected to.
type Scene struct {
	Lab       *lab.Lab
	Workload  *lab.Cluster
	Namespace string
}

// New sets a scene, from examples/existing-cluster.yaml unless the options ask for another Cluster.
func New(ctx context.Context, l *lab.Lab, options Options) (*Scene, error) {
	s := &Scene{Lab: l, Workload: cmp.Or(options.Workload, l.Cluster), Namespace: options.Namespace}
	if s.Namespace == "" {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "scene-"}}
		if err := l.Client.Create(ctx, namespace); err != nil {
			return nil, err
		}
		s.Namespace = namespace.Name
	}
	switch {
	case options.NoCluster:
		return s, nil
	case options.NoControlPlane:
		_, err := l.Attach(ctx, lab.AttachOptions{Namespace: s.Namespace, Name: ClusterName, Workload: s.Workload})
		return s, err
	}
	if err := l.CreateKubeconfigSecret(ctx, s.Key(ClusterName), s.Workload); err != nil {
		return nil, err
	}
	if err := s.SubmitExample(ctx, "existing-cluster.yaml"); err != nil {
		return nil, err
	}
	_, err := l.AwaitConnected(ctx, s.Key(ClusterName))
	return s, err
}

// Strike pauses the scene's Clusters and removes every Node and workload, so that the next scene in the same
// lab starts alone.
func (s *Scene) Strike(ctx context.Context) error {
	var clusters clusterv1.ClusterList
	if err := s.Lab.Client.List(ctx, &clusters, client.InNamespace(s.Namespace)); err != nil || len(clusters.Items) == 0 {
		return err
	}
	var failures []error
	for i := range clusters.Items {
		failures = append(failures, s.Lab.Client.Patch(ctx, &clusters.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true}}`))))
	}
	return errors.Join(append(failures,
		s.Workload.Client.DeleteAllOf(ctx, &appsv1.Deployment{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingLabels{"scene": s.Namespace}),
		s.Workload.Client.DeleteAllOf(ctx, &corev1.Node{}),
	)...)
}

// Key locates an object in the scene.
func (s *Scene) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// Meta names a new object in the scene.
func (s *Scene) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// Kubectl runs kubectl in the scene's namespace and returns what it prints.
func (s *Scene) Kubectl(ctx context.Context, args ...string) (string, error) {
	stdout, _, err := s.Lab.Kubectl(ctx, "", append([]string{"--namespace", s.Namespace}, args...)...)
	return stdout, err
}

// Apply applies manifests with kubectl and returns its warnings.
func (s *Scene) Apply(ctx context.Context, manifests string) (string, error) {
	_, warnings, err := s.Lab.Kubectl(ctx, manifests, "--namespace", s.Namespace, "apply", "-f", "-")
	return warnings, err
}

// SubmitExample applies a file of the examples folder, without kubectl.
func (s *Scene) SubmitExample(ctx context.Context, name string) error {
	manifests, err := os.ReadFile(s.Lab.Example(name))
	if err != nil {
		return err
	}
	return s.Lab.Submit(ctx, s.Namespace, string(manifests))
}

// Enrolment applies a BootstrapKubeconfig and exports the file that hosts enrol with. Each extra line
// goes into its spec.
func (s *Scene) Enrolment(ctx context.Context, extraSpec ...string) ([]byte, error) {
	manifest := fmt.Sprintf("apiVersion: %s\nkind: BootstrapKubeconfig\nmetadata:\n  name: %s\nspec:\n  apiserver: %q\n  certificate-authority-data: %q\n",
		infrav1.GroupVersion, EnrolmentName, s.Lab.Server, base64.StdEncoding.EncodeToString(s.Lab.CA))
	if err := s.Lab.Submit(ctx, s.Namespace, manifest+"  "+strings.Join(extraSpec, "\n  ")); err != nil {
		return nil, err
	}
	var file string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		config, err := get[infrav1.BootstrapKubeconfig](ctx, s.Lab.Client, s.Key(EnrolmentName))
		if err != nil {
			return false, err
		}
		file = config.Status.BootstrapKubeconfigData
		return file != "" && config.Status.Conditions.Get(infrav1.ReadyCondition).ObservedGeneration == config.Generation, nil
	})
	return []byte(file), err
}

// Scale resizes a MachineDeployment as a person would, past the guard that holds the autoscaler to the pool.
func (s *Scene) Scale(ctx context.Context, group string, replicas int) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return s.Lab.Client.SubResource("scale").Patch(ctx, &clusterv1.MachineDeployment{ObjectMeta: s.Meta(group)}, patch,
		client.WithSubResourceBody(&autoscalingv1.Scale{}))
}

// Host reads a ByoHost.
func (s *Scene) Host(ctx context.Context, name string) (*infrav1.ByoHost, error) {
	return get[infrav1.ByoHost](ctx, s.Lab.Client, s.Key(name))
}

// Group reads a MachineDeployment.
func (s *Scene) Group(ctx context.Context, name string) (*clusterv1.MachineDeployment, error) {
	return get[clusterv1.MachineDeployment](ctx, s.Lab.Client, s.Key(name))
}

// Node reads a Node of the workload cluster.
func (s *Scene) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return get[corev1.Node](ctx, s.Workload.Client, client.ObjectKey{Name: name})
}

// Hosts lists the ByoHosts.
func (s *Scene) Hosts(ctx context.Context) ([]infrav1.ByoHost, error) {
	var list infrav1.ByoHostList
	err := s.Lab.Client.List(ctx, &list, client.InNamespace(s.Namespace))
	return list.Items, err
}

// Machines lists the Machines.
func (s *Scene) Machines(ctx context.Context) ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := s.Lab.Client.List(ctx, &list, client.InNamespace(s.Namespace))
	return list.Items, err
}

// ByoMachines lists the ByoMachines.
func (s *Scene) ByoMachines(ctx context.Context) ([]infrav1.ByoMachine, error) {
	var list infrav1.ByoMachineList
	err := s.Lab.Client.List(ctx, &list, client.InNamespace(s.Namespace))
	return list.Items, err
}

func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object); err != nil {
		return nil, err
	}
	return object, nil
}
