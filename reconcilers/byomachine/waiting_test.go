package byomachine

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

var _ = Describe("A free host that was taken back for a group", func() {
	var (
		r        *reconciler
		host     *infrav1.ByoHost
		index    *pools.HostIndex
		owner    *infrav1.ByoMachine
		borrower pools.Want
	)
	// refusedMachine is the only one of a group of its own name.
	refusedMachine := func(name string) (*infrav1.ByoMachine, *clusterv1.Machine) {
		meta := metav1.ObjectMeta{Namespace: "team", Name: name}
		byoMachine := &infrav1.ByoMachine{ObjectMeta: meta}
		byoMachine.OwnerReferences = []metav1.OwnerReference{{Kind: "Machine", Name: name, Controller: new(true)}}
		byoMachine.Status.Conditions.Set(infrav1.FalseCondition(infrav1.ReadyCondition, infrav1.HostsUnavailableReason, ""))
		return byoMachine, &clusterv1.Machine{ObjectMeta: meta}
	}
	borrowerChooses := func(ctx context.Context) *infrav1.ByoHost {
		GinkgoHelper()
		fleet, err := r.gatherRivals(ctx, index, borrower)
		Expect(err).NotTo(HaveOccurred())
		chosen, _ := fleet.Choose(borrower)
		return chosen
	}

	BeforeEach(func() {
		host = &infrav1.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "lent"}}
		host.Status.Conditions.Set(infrav1.TrueCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatReason))
		host.Spec.Earmark = &infrav1.Earmark{For: infrav1.Requester{Namespace: "team", Group: "owner"}}
		index = pools.NewHostIndex([]infrav1.ByoHost{*host})

		byoMachine, machine := refusedMachine("borrower")
		byoMachine.Spec.Interruptible = true
		var err error
		borrower, err = pools.WantOf(byoMachine, machine, pools.Expectations{})
		Expect(err).NotTo(HaveOccurred())

		scheme := runtime.NewScheme()
		Expect(infrav1.AddToScheme(scheme)).To(Succeed())
		Expect(clusterv1.AddToScheme(scheme)).To(Succeed())
		owner, machine = refusedMachine("owner")
		r = &reconciler{}
		r.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(owner, machine).
			WithIndex(&infrav1.ByoMachine{}, hostField, chosenHost).
			WithIndex(&infrav1.ByoMachineTemplate{}, topologyField, hasTopology).
			Build()
	})

	It("is kept for it between a claim that met a conflict and the next try", func(ctx context.Context) {
		owner.Spec.Claim = &infrav1.MachineClaim{ID: "unwritten", Host: infrav1.Reference{Name: host.Name}}
		Expect(r.Client.Update(ctx, owner)).To(Succeed())
		Expect(borrowerChooses(ctx)).To(BeNil())
	})

	It("keeps its earmark while that group's claim is being written, which may fail", func(ctx context.Context) {
		_, machine := refusedMachine("owner")
		want, err := pools.WantOf(owner, machine, pools.Expectations{})
		Expect(err).NotTo(HaveOccurred())
		fleet, err := r.gatherRivals(ctx, index, want)
		Expect(err).NotTo(HaveOccurred())
		chosen, _ := fleet.Choose(want)
		Expect(chosen).To(HaveField("Name", host.Name))
		Expect(fleet.Earmarks(nil)).To(ConsistOf(HaveField("For", want.Requester)))
	})

	It("is kept from a machine that chose it before it was lent", func(ctx context.Context) {
		Expect(r.chooseAgain(ctx, index, borrower, host)).To(BeFalse())
	})

	It("may be chosen again by that group's own machine", func(ctx context.Context) {
		_, machine := refusedMachine("owner")
		want, err := pools.WantOf(owner, machine, pools.Expectations{})
		Expect(err).NotTo(HaveOccurred())
		Expect(r.chooseAgain(ctx, index, want, host)).To(BeTrue())
	})

	It("goes to another once the group no longer waits", func(ctx context.Context) {
		Expect(r.Client.Delete(ctx, owner)).To(Succeed())
		Expect(borrowerChooses(ctx)).To(HaveField("Name", host.Name))
	})
})
