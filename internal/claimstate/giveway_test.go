package claimstate_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
)

const notice = infrav1.DefaultNotice

func interruptibleMachine(s *scene) { s.ByoMachine.Spec.Interruptible = true }

func interruptibleClaim(s *scene) { s.Host.Spec.Claim.Interruptible = true }

func earmarked(s *scene) {
	s.Host.Spec.Earmark = &infrav1.Earmark{
		For: infrav1.Requester{Namespace: "b", Group: "owner"}, Since: *s.timestamp(), NoticeSeconds: int32(notice.Seconds()),
	}
}

func takenBack(s *scene) { s.with(interruptibleMachine, ifClaimed(interruptibleClaim), earmarked) }

func unmarked(s *scene) { s.Host.Spec.Earmark = nil }

func markedToGiveWay(s *scene) {
	for _, key := range []string{infrav1.GivingWayAnnotation, clusterv1.ExcludeNodeDrainingAnnotation} {
		metav1.SetMetaDataAnnotation(&s.Machine.ObjectMeta, key, s.Now.Format(time.RFC3339))
	}
}

var _ = Describe("A machine whose host is earmarked", func() {
	runsOn := HaveField("State", claimstate.Running)

	DescribeTable("gives way", decides,
		Entry("with notice, if it has a Node", And(does(claimstate.GiveNotice), says("at 2026-01-01T00:02:00Z")), running, takenBack),
		Entry("with notice, if its Node has only just registered", does(claimstate.GiveNotice), registered, takenBack),
		Entry("not before the notice ends", does(claimstate.GiveNotice), running, takenBack, after(notice-time.Second)),
		Entry("when the notice ends", does(claimstate.GiveWay), running, takenBack, after(notice)),
		Entry("at once, if it has no Node", does(claimstate.GiveWay), offered, takenBack),
		Entry("at once, if its host is still asleep", does(claimstate.GiveWay), recorded, asleep, takenBack),
		Entry("only when the notice ends, if it may have a Node out of sight", waitsFor(infrav1.GivingWayReason),
			offered, takenBack, clusterDown),
		Entry("on time, although its cluster does not answer", does(claimstate.GiveWay), running, takenBack, clusterDown, after(notice)),
		Entry("at once, if it can have no Node out of sight", does(claimstate.GiveWay), recorded, takenBack, clusterDown),
		Entry("to the end, once it has begun", does(claimstate.GiveWay), running, takenBack, markedToGiveWay, unmarked),
		Entry("in the middle of a drain", does(claimstate.GiveWay), running, byoMachineDeleted, takenBack, after(notice)),
		Entry("with no drain, once it is deleted", does(claimstate.Release), running, takenBack, markedToGiveWay, byoMachineDeleted),
	)

	DescribeTable("keeps its host", decides,
		Entry("if only the host says that it is interruptible", runsOn, running, interruptibleClaim, earmarked, after(notice)),
		Entry("if only it says so", runsOn, running, interruptibleMachine, earmarked, after(notice)),
		Entry("if someone marks it, and it is not interruptible", runsOn, running, markedToGiveWay),
		Entry("if the earmark goes", And(runsOn, does(claimstate.ReconcileNode)), running, takenBack, unmarked, after(notice)),
		Entry("if nobody could have that", runsOn, running, takenBack, silent, after(notice)),
		Entry("while its cluster is paused", does(claimstate.NoAction), running, takenBack, clusterPaused, after(notice)),
		Entry("if that is another claim's Node", Not(HaveField("State", claimstate.GivingWay)),
			running, takenBack, markedToGiveWay, nodeOf(otherClaimID)),
	)

	DescribeTable("has the notice taken off its Node", func(taken bool, facts ...fact) {
		Expect(given(facts...).observe().KeepsNode()).To(Equal(taken))
	},
		Entry("if the earmark goes", true, running, takenBack, unmarked),
		Entry("also if a restore has brought back the claim from before its host woke", true, recorded, asleep, nodeOf(claimID)),
		Entry("not while the earmark stands", false, running, takenBack),
		Entry("not once it has begun to give way", false, running, takenBack, markedToGiveWay, unmarked),
		Entry("not once it is deleted", false, running, takenBack, markedToGiveWay, byoMachineDeleted),
		Entry("not if that is another claim's", false, running, nodeOf(otherClaimID)),
	)

	It("has its whole notice again under a new manager", func() {
		s := given(running, takenBack, after(time.Hour))
		s.ManagerSince = s.Now
		Expect(s.decide()).To(And(does(claimstate.GiveNotice), HaveField("Deadline", s.Now.Add(notice))))
	})

	It("is not interruptible in a control plane", func() {
		s := given(interruptibleMachine)
		Expect(claimstate.Interruptible(s.ByoMachine, s.Machine)).To(BeTrue())
		Expect(claimstate.Interruptible(s.ByoMachine, s.with(firstControlPlaneMachine).Machine)).To(BeFalse())
	})
})
