package byomachine

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
)

var _ = Describe("A machine that is refused a host", func() {
	var (
		r   *reconciler
		now time.Time
	)
	BeforeEach(func() {
		scheme := runtime.NewScheme()
		Expect(infrav1.AddToScheme(scheme)).To(Succeed())
		r, now = &reconciler{rewordings: newRewordings()}, time.Now()
		r.Client = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&infrav1.ByoMachine{}).Build()
	})
	refusal := func(message string) wait { return wait{reason: infrav1.HostsUnavailableReason, message: message} }
	tell := func(ctx context.Context, byoMachine *infrav1.ByoMachine, outcome wait) ctrl.Result {
		GinkgoHelper()
		step := &claims.Step{}
		step.ByoMachine, step.Now = byoMachine, now
		ready := infrav1.FalseCondition(infrav1.ReadyCondition, outcome.reason, outcome.message)
		result, err := r.writeStatus(ctx, step, ready, outcome.retry)
		Expect(err).NotTo(HaveOccurred())
		return result
	}
	newRefused := func(ctx context.Context, namespace string, count int) (machines []*infrav1.ByoMachine) {
		GinkgoHelper()
		for i := range count {
			byoMachine := &infrav1.ByoMachine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("machine-", i)}}
			Expect(r.Client.Create(ctx, byoMachine)).To(Succeed())
			tell(ctx, byoMachine, refusal("2 in use"))
			machines = append(machines, byoMachine)
		}
		return machines
	}
	messages := func(ctx context.Context, namespace string) (map[string]int, error) {
		var stored infrav1.ByoMachineList
		err := r.Client.List(ctx, &stored, client.InNamespace(namespace))
		counts := map[string]int{}
		for _, byoMachine := range stored.Items {
			counts[byoMachine.Status.Conditions.Get(infrav1.ReadyCondition).Message]++
		}
		return counts, err
	}

	It("tries again behind the work that is queued, and not at the priority of its first try", func(ctx context.Context) {
		contested := refusal("1 kept for an older Machine")
		contested.retry = time.Second
		Expect(tell(ctx, newRefused(ctx, "team", 1)[0], contested)).To(Equal(ctrl.Result{RequeueAfter: time.Second, Priority: new(0)}))
	})

	It("is told so at once, and gets new counts in its turn if many wait in its namespace", func(ctx context.Context) {
		crowd, neighbour := newRefused(ctx, "crowd", 30), newRefused(ctx, "neighbour", 1)[0]
		Expect(messages(ctx, "crowd")).To(Equal(map[string]int{"2 in use": 30}))
		recount := func() (last ctrl.Result) {
			for _, byoMachine := range crowd {
				last = tell(ctx, byoMachine, refusal("3 in use"))
			}
			return last
		}

		Expect(recount().RequeueAfter).To(Equal(10 * time.Second))
		Expect(messages(ctx, "crowd")).To(Equal(map[string]int{"3 in use": 20, "2 in use": 10}))
		tell(ctx, neighbour, refusal("3 in use"))
		Expect(messages(ctx, "neighbour")).To(Equal(map[string]int{"3 in use": 1}))
		tell(ctx, crowd[0], wait{reason: infrav1.InvalidSpecReason, message: "a bad selector"})
		Expect(messages(ctx, "crowd")).To(HaveKey("a bad selector"))

		now = now.Add(10 * time.Second)
		Expect(recount().RequeueAfter).To(BeZero())
		Expect(messages(ctx, "crowd")).To(Equal(map[string]int{"3 in use": 30}))
	})
})
