package claimstate_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// These hold for any stage of a claim with any few facts on top, whether or not a history leads there. A restore can
// bring any of them about. Histories are tests/simulation's.

var (
	stages = map[string]fact{
		"pending": pending, "chosen": chosen, "claimed": claimed, "recorded": recorded, "offered": offered,
		"registered": registered, "running": running, "cleaning": cleaning, "cleaned": cleaned,
	}
	faults = map[string]fact{
		"deleted": deleted, "ByoMachine deleted": byoMachineDeleted, "drain timeout": drainTimeout, "backs off": failedOn(3),
		"kubeadm": kubeadm, "first control-plane machine": firstControlPlaneMachine,
		"cluster down": clusterDown, "cluster paused": clusterPaused,
		"silent": silent, "cloned": cloned, "host paused": hostPaused, "asleep": asleep, "did not wake": didNotWake, "lost a CPU": lostCPU,
		"try failed": tryFailed, "heard clean": heardClean, "heard occupied": heardOccupied, "enrolled anew": enrolledAnew,
		"agent joining": agentSays(infrav1.ClaimJoining), "agent joined": agentSays(infrav1.ClaimJoined),
		"agent failed": agentSays(infrav1.ClaimFailed), "agent released": agentSays(infrav1.ClaimReleased),
		"other claim here": underOtherClaim(thisCluster), "other claim elsewhere": underOtherClaim(otherCluster),
		"released": ifClaimed(released), "awaits GPUs": ifClaimed(awaitsGPUs),
		"flagged": ifClaimed(setAsideAfter(infrav1.GPUsNotOfferedReason)),
		"no Node": noNode, "stranger's Node": strangersNode, "own Node": nodeOf(claimID), "other claim's Node": nodeOf(otherClaimID),
		"unlabelled Node": nodeOf(""), "deleted Node": func(s *scene) { s.with(nodeOf(claimID), nodeDeleted) },
		"interruptible machine": interruptibleMachine, "interruptible claim": ifClaimed(interruptibleClaim),
		"earmarked": earmarked, "taken back": takenBack,
	}
	absences = map[string]fact{
		"none": pending, "Machine": noMachine, "ByoMachine": noByoMachine, "Cluster": noCluster,
		"both machines": func(s *scene) { s.with(noMachine, noByoMachine) },
	}
)

func ifClaimed(apply fact) fact {
	return func(s *scene) {
		if s.Host.Spec.Claim != nil {
			apply(s)
		}
	}
}

// forAll draws facts by name, so that a failure reads as a story. Every wait in a scene has only just begun.
func forAll(t *testing.T, check func(g Gomega, s *scene)) {
	t.Helper()
	fewFaults := rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(faults))), 0, 5)
	for _, stage := range slices.Sorted(maps.Keys(stages)) {
		for _, absent := range slices.Sorted(maps.Keys(absences)) {
			t.Run(stage+", missing "+absent, rapid.MakeCheck(func(t *rapid.T) {
				s := given(stages[stage])
				for _, name := range fewFaults.Draw(t, "faults") {
					s.with(faults[name])
				}
				check(NewWithT(t), s.with(absences[absent]))
			}))
		}
	}
}

// atRest is true where nothing is awaited, or nothing is kept from anyone.
func atRest(d claimstate.Decision) bool {
	return d.Paused || slices.Contains([]claimstate.State{claimstate.Unclaimed, claimstate.Pending, claimstate.Running}, d.State)
}

func TestEveryWaitHasADeadlineAndAMessage(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		d := s.decide()
		if atRest(d) || d.Action.Once() || d.Action == claimstate.GiveWay {
			return
		}
		g.Expect(d).To(And(HaveField("Reason", Not(BeEmpty())), HaveField("Message", Not(BeEmpty()))))
		g.Expect(d).To(Or(HaveField("NeedsPerson", true), HaveField("Deadline", BeTemporally(">", s.Now))))
	})
}

func TestTimeEndsEveryState(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		d := s.with(after(time.Hour)).decide()
		g.Expect(atRest(d) || d.Action.Once() || d.Action == claimstate.GiveWay || d.NeedsPerson).To(BeTrue(), "%+v", d)
	})
}

func TestNoPersonIsNeededBeforeADeadlineUnlessTheClaimIsLost(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if hoststate.Silent(s.Host) && s.Host.ClaimPhase() == infrav1.ClaimJoined && s.Host.Releasing() {
			return // It may have died under its Node, and nothing waits for that.
		}
		s.with(after(min(timeouts.Join, timeouts.Wake, timeouts.Cleanup) - time.Second))
		for _, d := range []claimstate.Decision{s.decide(), s.forHost()} {
			g.Expect(d.NeedsPerson).To(Equal(d.State == claimstate.Lost), "%+v", d)
		}
	})
}

func TestNothingIrreversibleIsDoneUnderAMachineThatHasJoined(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if !s.Held() || !s.Host.Spec.Claim.Joined || s.ByoMachine.DeletionTimestamp != nil {
			return
		}
		if s.ByoMachine.Spec.Interruptible && s.Host.Spec.Claim.Interruptible && s.Host.Spec.Earmark != nil {
			return
		}
		s.with(after(time.Hour))
		for _, d := range []claimstate.Decision{s.forMachine(), s.forHost()} {
			g.Expect(d.Action.Irreversible()).To(BeFalse(), "%+v", d)
		}
	})
}

func TestNoJoinIsEndedUnderItsOwnNode(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if !s.Held() || s.UsesKubeadm() || s.Host.UnderOtherClaim() {
			return // The agent has undone a failed join with kubeadm, and another claim's Node is not this join's.
		}
		// The Node counts although its cluster may be out of sight.
		if d := s.with(nodeOf(claimID), after(time.Hour)).decide(); d.State == claimstate.Joining {
			g.Expect(d.Action).NotTo(BeElementOf(claimstate.Release, claimstate.SetHostAside), "%+v", d)
		}
	})
}

func TestOnlyAnInterruptibleMachineGivesWay(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if s.with(earmarked, after(time.Hour)).decide().State == claimstate.GivingWay {
			g.Expect(s.ByoMachine.Spec.Interruptible).To(BeTrue())
			g.Expect(s.Host.Spec.Claim.Interruptible).To(BeTrue())
		}
	})
}

func TestNoNodeGivesWayBeforeItsNoticeEnds(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		// The Node counts although its cluster may be out of sight.
		if s.Held() && s.OwnNode() && s.Host.WasGivenJoinSecret() {
			g.Expect(s.with(takenBack, after(notice-time.Second)).decide()).NotTo(does(claimstate.GiveWay))
		}
	})
}

func TestNoHostIsFreedBeforeItIsCleanAndItsNodeAndMachineAreGone(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if s.with(after(time.Hour)).decide().Action != claimstate.FreeHost {
			return
		}
		sleptThrough := s.Host.Asleep() && !s.Host.WasGivenJoinSecret()
		g.Expect(s.Host.ClaimPhase() == infrav1.ClaimReleased || sleptThrough).To(BeTrue())
		g.Expect(s.observe().OwnNode()).To(BeFalse())
		g.Expect(s.Machine).To(BeNil())
	})
}

func TestAnotherClaimsNodeIsDeletedOnlyOnTheHostsOwnWord(t *testing.T) {
	forAll(t, func(g Gomega, s *scene) {
		if s.with(nodeOf(otherClaimID)).decide().Action == claimstate.DeleteNode {
			g.Expect(s.Heartbeat).To(And(HaveField("At", s.Now), HaveField("Occupied", false)))
		}
	})
}
