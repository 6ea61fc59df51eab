package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/noderefutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/bmcsim"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
)

const (
	group          = "gpu"
	hostCount      = 3
	capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"
)

//go:embed pool.yaml
var pool string

type step struct {
	title string
	run   func(context.Context) error
}

type story struct {
	*fixture.Fixture

	dir      string
	lab      *lab.Lab
	hosts    []*simhost.Host
	bmcs     *bmcsim.Redfish
	workload *appsv1.Deployment
	// node is the name of the host that was claimed.
	node string
}

func (s *story) steps() []step {
	return []step{
		{"Start a cluster, with Cluster API and Fromzero", s.start},
		{"Apply a MachineDeployment with the wrong keys: they are corrected", s.applyWrongKeys},
		{"Its capacity is injected from the template", s.showCapacity},
		{"Enrol three GPU hosts", s.enrol},
		{"Give them BMCs and a power policy: they are switched off", s.allowPowerOff},
		{"A pod wants a GPU: the group goes 0→1", s.scaleUp},
		{"A host is claimed and switched on, its Node is Ready, and the pending pod is bound", s.awaitPod},
		{"The pod goes away: the group goes 1→0", s.scaleDown},
		{"The Node is gone and the host is off again", s.awaitIdle},
	}
}

func (s *story) start(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "fromzero-demo-"); err != nil {
		return err
	}
	s.bmcs = bmcsim.StartRedfish()
	options := lab.Options{ClusterOptions: lab.ClusterOptions{Dir: filepath.Join(s.dir, "lab")}, ManagerArgs: []string{"--host-min-on-time=1s"}}
	if s.lab, err = lab.Start(ctx, options); err != nil {
		return err
	}
	s.Fixture, err = fixture.New(ctx, s.lab, fixture.Options{Namespace: metav1.NamespaceDefault})
	return err
}

func (s *story) cleanUp() error {
	for _, host := range s.hosts {
		host.Stop()
	}
	if s.bmcs != nil {
		defer s.bmcs.Stop()
	}
	var err error
	if s.lab != nil {
		err = s.lab.Stop()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

func (s *story) applyWrongKeys(ctx context.Context) error {
	warnings, err := s.Apply(ctx, pool)
	if err != nil {
		return err
	}
	say(warnings)
	stored, err := s.Group(ctx, group)
	if err == nil && (stored.Annotations[clusterv1.AutoscalerMinSizeAnnotation] != "0" || stored.Annotations[clusterv1.AutoscalerMaxSizeAnnotation] != "3") {
		return fmt.Errorf("the keys were not corrected: %v", stored.Annotations)
	}
	return err
}

func (s *story) showCapacity(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error {
		stored, err := s.Group(ctx, group)
		if err != nil {
			return err
		}
		if stored.Annotations[capacityPrefix+"gpu-count"] != "1" {
			return fmt.Errorf("no GPU among %v", stored.Annotations)
		}
		for _, key := range slices.Sorted(maps.Keys(stored.Annotations)) {
			if strings.HasPrefix(key, capacityPrefix) {
				say(key + ": " + stored.Annotations[key])
			}
		}
		return nil
	})
}

func (s *story) enrol(ctx context.Context) error {
	file, err := s.Enrolment(ctx)
	if err != nil {
		return err
	}
	for i := range hostCount {
		host, err := simhost.New(s.dir, simhost.Options{
			Name: fmt.Sprint("gpu-", i+1), CPUs: 20, Memory: "60Gi", GPUs: 1, Labels: map[string]string{"purpose": "gpu"},
		})
		if err != nil {
			return err
		}
		host.StartAgent(file)
		s.hosts = append(s.hosts, host)
	}
	return s.awaitHosts(ctx, infrav1.HostReady)
}

func (s *story) allowPowerOff(ctx context.Context) error {
	err := errors.Join(s.lab.Client.Create(ctx, bmcsim.Secret(s.Namespace, s.bmcs.CA())), s.lab.Client.Create(ctx, s.PowerPolicy(2*time.Second, 0)))
	for _, host := range s.hosts {
		err = errors.Join(err, s.SetPower(ctx, host.Name, s.bmcs.Add(host).Address))
	}
	if err != nil {
		return err
	}
	return s.awaitHosts(ctx, infrav1.HostPoweredOff)
}

func (s *story) scaleUp(ctx context.Context) (err error) {
	if s.workload, err = s.StartGPUWorkload(ctx, "demo.invalid/trainer"); err != nil {
		return err
	}
	err = await(ctx, func(ctx context.Context) error {
		pods, err := s.Pods(ctx)
		if len(pods) != 1 || len(pods[0].Status.Conditions) == 0 || pods[0].Status.Conditions[0].Reason != corev1.PodReasonUnschedulable {
			return errors.Join(err, errors.New("the pod is not pending yet"))
		}
		say("Pod " + pods[0].Name + " is pending: " + pods[0].Status.Conditions[0].Message)
		return nil
	})
	if err == nil && lab.HasAutoscaler() {
		say("The autoscaler gives a new GPU pod 30 s before it acts.")
		_, err = s.lab.StartAutoscaler(ctx, lab.AutoscalerOptions{})
	}
	if err != nil {
		return err
	}
	return s.resize(ctx, 1)
}

func (s *story) awaitPod(ctx context.Context) error {
	err := await(ctx, func(ctx context.Context) error {
		pods, err := s.Pods(ctx)
		if len(pods) != 1 || pods[0].Spec.NodeName == "" {
			return errors.Join(err, errors.New("the pod is not bound"))
		}
		s.node = pods[0].Spec.NodeName
		node, nodeErr := s.Node(ctx, s.node)
		host, hostErr := s.Host(ctx, s.node)
		if err := errors.Join(nodeErr, hostErr); err != nil {
			return err
		}
		if !noderefutil.IsNodeReady(node) || host.Status.State != infrav1.HostInUse {
			return fmt.Errorf("host %s is %s", s.node, host.Status.State)
		}
		say(fmt.Sprintf("Node %s (%s) is Ready, and pod %s is bound to it.", node.Name, node.Spec.ProviderID, pods[0].Name))
		return nil
	})
	if err != nil {
		return err
	}
	return s.showHosts(ctx)
}

func (s *story) scaleDown(ctx context.Context) error {
	if err := s.Workload.Client.Delete(ctx, s.workload); err != nil {
		return err
	}
	err := await(ctx, func(ctx context.Context) error {
		if pods, err := s.Pods(ctx); err != nil || len(pods) > 0 {
			return errors.Join(err, errors.New("the pod is still there"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.resize(ctx, 0)
}

func (s *story) awaitIdle(ctx context.Context) error {
	if err := s.awaitHosts(ctx, infrav1.HostPoweredOff); err != nil {
		return err
	}
	if _, err := s.Node(ctx, s.node); !apierrors.IsNotFound(err) {
		return errors.Join(err, fmt.Errorf("the Node %s is still there", s.node))
	}
	if slices.ContainsFunc(s.hosts, (*simhost.Host).On) {
		return errors.New("a host is still on")
	}
	return nil
}

// resize waits for the real autoscaler to resize the group, or else does its part.
func (s *story) resize(ctx context.Context, replicas int32) error {
	return await(ctx, func(ctx context.Context) error {
		stored, err := s.Group(ctx, group)
		if err == nil && *stored.Spec.Replicas == replicas {
			say(fmt.Sprint("replicas: ", replicas))
			return nil
		}
		if err == nil && !lab.HasAutoscaler() {
			_, err = s.lab.ScaleAsAutoscaler(ctx, stored, replicas)
		}
		return errors.Join(err, fmt.Errorf("the group does not have %d replicas", replicas))
	})
}

func (s *story) awaitHosts(ctx context.Context, state infrav1.HostState) error {
	err := await(ctx, func(ctx context.Context) error {
		hosts, err := s.Hosts(ctx)
		hosts = slices.DeleteFunc(hosts, func(host infrav1.ByoHost) bool { return host.Status.State != state })
		if len(hosts) != hostCount {
			return errors.Join(err, fmt.Errorf("%d of %d hosts are %s", len(hosts), hostCount, state))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.showHosts(ctx)
}

func (s *story) showHosts(ctx context.Context) error {
	table, err := s.Kubectl(ctx, "get", "byohosts")
	say("$ kubectl get byohosts\n" + table)
	return err
}
