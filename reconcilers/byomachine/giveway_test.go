package byomachine

import (
	"context"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

var _ = DescribeTable("When one of two Machines gives way, its group cannot grow back",
	func(ctx context.Context, replicas, left int, settled bool) {
		set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "spot"}}
		set.Annotations = map[string]string{nodegroup.MinSizeKey: "0", nodegroup.MaxSizeKey: "2", nodegroup.LimitKey: "9"}
		set.Spec.Replicas = new(int32(replicas))
		member := func(name string) *clusterv1.Machine {
			labels := map[string]string{clusterv1.MachineSetNameLabel: set.Name}
			return &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name, Labels: labels}}
		}
		leaving := member("leaving")
		leaving.OwnerReferences = []metav1.OwnerReference{{Kind: nodegroup.MachineSetKind, Name: set.Name, Controller: new(true)}}
		metav1.SetMetaDataAnnotation(&leaving.ObjectMeta, clusterv1.DeleteMachineAnnotation, "yes")
		scheme := runtime.NewScheme()
		Expect(clusterv1.AddToScheme(scheme)).To(Succeed())
		r := &reconciler{}
		r.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(set, leaving, member("staying")).Build()
		r.Live = r.Client

		Expect(r.shrinkGroup(ctx, leaving)).To(Equal(settled))

		Expect(r.Client.Get(ctx, client.ObjectKeyFromObject(set), set)).To(Succeed())
		Expect(set.Spec.Replicas).To(HaveValue(BeEquivalentTo(left)))
		Expect(set.Annotations).To(HaveKeyWithValue(nodegroup.MaxSizeKey, strconv.Itoa(left)))
	},
	Entry("where it has yet to shrink", 2, 1, false),
	Entry("where the autoscaler has just shrunk it", 1, 1, true),
	Entry("where the autoscaler has shrunk it further", 0, 0, true),
)
