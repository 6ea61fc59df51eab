package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/transport"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/version"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/scene"
)

const (
	heartbeatInterval = 30 * time.Second
	hostsPerRack      = 5
	rackLabel         = "rack"
)

// everyHost are labels that all hosts of a fleet have.
var everyHost = map[string]string{"purpose": "gpu"}

// A fleet is ByoHosts as agents leave them, whose Leases are renewed as agents renew them. No agent runs.
type fleet struct {
	*stage

	size     int
	leases   *coordinationclient.CoordinationV1Client
	renewals atomic.Int64
}

func hostName(i int) string { return fmt.Sprintf("host-%04d", i) }

func enrolmentID(i int) string { return infrav1.EnrolmentID([]byte(hostName(i))) }

func rackOf(host int) map[string]string {
	return map[string]string{rackLabel: fmt.Sprint(host / hostsPerRack)}
}

// withFleet runs a measurement over live hosts, with Cluster API's controllers off.
func withFleet(ctx context.Context, size int, measure func(*fleet) error) error {
	return onStage(ctx, fmt.Sprint(size, "-hosts"), lab.Options{IdleClusterAPI: true}, func(s *stage) (err error) {
		f := &fleet{stage: s, size: size}
		if f.leases, err = coordinationclient.NewForConfig(s.Lab.Config); err != nil {
			return err
		}
		progress("enrolling %d hosts", size)
		if err := errors.Join(f.createCluster(ctx), each(ctx, size, f.createHost), f.awaitQuiet(ctx)); err != nil {
			return err
		}
		var beating sync.WaitGroup
		defer beating.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		beating.Go(func() { f.beat(ctx, &beating) })
		err = await(ctx, "the hosts to be Ready", 3*time.Second, func(ctx context.Context) (bool, error) {
			metrics, err := s.Lab.Manager.Metrics(ctx)
			return int(metrics.Sum("fromzero_hosts", map[string]string{"state": string(infrav1.HostReady)})) == size, err
		})
		if err != nil {
			return err
		}
		return measure(f)
	})
}

// createCluster does Cluster API's part too.
func (f *fleet) createCluster(ctx context.Context) error {
	cluster := &clusterv1.Cluster{ObjectMeta: f.Meta(scene.ClusterName), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: infrav1.ByoClusterKind, Name: scene.ClusterName},
	}}
	return errors.Join(
		f.Lab.CreateKubeconfigSecret(ctx, f.Key(cluster.Name), f.Workload),
		f.Lab.Client.Create(ctx, cluster),
		f.Lab.Client.Status().Patch(ctx, cluster, mergePatch(`{"status":{"initialization":{"infrastructureProvisioned":true}}}`)),
	)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (f *fleet) createHost(ctx context.Context, i int) error {
	host := &infrav1.ByoHost{ObjectMeta: f.Meta(hostName(i)), Spec: infrav1.ByoHostSpec{EnrolmentID: enrolmentID(i)}}
	host.Labels = labels.Merge(everyHost, rackOf(i))
	if err := f.Lab.Client.Create(ctx, host); err != nil {
		return err
	}
	blank := host.DeepCopy()
	host.Status = infrav1.ByoHostStatus{
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("20"), corev1.ResourceMemory: resource.MustParse("60Gi"),
			corev1.ResourceEphemeralStorage: resource.MustParse("900Gi"), infrav1.ResourceNVIDIAGPU: resource.MustParse("1"),
		},
		HostInfo: infrav1.HostInfo{OSName: "linux", OSImage: "Debian GNU/Linux 12", Architecture: "amd64"},
		Network: []infrav1.NetworkStatus{
			{NetworkInterfaceName: "lo", Connected: true, IPAddrs: []string{"127.0.0.1/8", "::1/128"}},
			{NetworkInterfaceName: "eth0", Connected: true, IsDefault: true, MACAddr: "02:00:00:00:00:01", IPAddrs: []string{"192.0.2.10/24", "fe80::1/64"}},
		},
		AgentVersion: version.String(), SkipInstallation: true, KubeletVersion: "v1.34.3",
	}
	host.Status.Conditions.Set(infrav1.TrueCondition(infrav1.TrustStoreIntactCondition, infrav1.TrustStoreIntactReason))
	host.Status.Conditions.Set(infrav1.FalseCondition(infrav1.NodeBootstrapSucceededCondition, infrav1.WaitingForMachineRefReason, ""))
	return f.Lab.Client.Status().Patch(ctx, host, client.MergeFrom(blank))
}

// beat renews each Lease once an interval, evenly spread, however slowly the API server answers.
func (f *fleet) beat(ctx context.Context, requests *sync.WaitGroup) {
	start, spacing := time.Now(), heartbeatInterval/time.Duration(f.size)
	for n := 0; sleep(ctx, time.Until(start.Add(time.Duration(n)*spacing))) == nil; n++ {
		requests.Go(func() {
			if f.renew(ctx, n%f.size) == nil {
				f.renewals.Add(1)
			}
		})
	}
}

// renew acts as the host, so that the API server has its role to find.
func (f *fleet) renew(ctx context.Context, i int) error {
	return f.leases.RESTClient().Patch(types.MergePatchType).Namespace(f.Namespace).Resource("leases").Name(hostName(i)).
		SetHeader(transport.ImpersonateUserHeader, infrav1.HostUserPrefix+hostName(i)).
		SetHeader(transport.ImpersonateGroupHeader, infrav1.HostsGroup, infrav1.EnrolmentGroup(enrolmentID(i))).
		Body(fmt.Appendf(nil, `{"spec":{"holderIdentity":%q,"renewTime":%q}}`, hostName(i), time.Now().UTC().Format(metav1.RFC3339Micro))).
		Do(ctx).Error()
}
