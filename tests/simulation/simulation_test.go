package simulation_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/fromzero-dev/fromzero/tests/simulation"
)

// Each history has this many hosts. One with faults lasts this many days.
const hosts, days = 18, 4

var (
	hostDays  = flag.Int("host-days", hosts*days, "How much to simulate.")
	failures  = flag.Float64("failures", 200, "How often each host fails in 1,000 days, where hosts fail.")
	firstSeed = flag.Uint64("seed", 1, "The seed of the first history. Each further one has the next.")
)

func TestSimulation(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulation")
}

func run(ctx context.Context, options simulation.Options) (simulation.Counts, error) {
	options.Hosts = hosts
	counts, err := simulation.Run(logr.NewContext(ctx, logr.Discard()), options)
	if err != nil {
		return nil, fmt.Errorf("with SEED=%d, %w", options.Seed, err)
	}
	return counts, nil
}

// runHistories plays as many as -host-days asks of those with faults, each of a length in days, and adds their counts up.
// It fails, with the seed, on a history that has one of the forbidden counts.
func runHistories(ctx context.Context, length int, options simulation.Options, forbidden ...string) simulation.Counts {
	GinkgoHelper()
	options.Dir, options.Duration = GinkgoT().TempDir(), time.Duration(length)*24*time.Hour
	histories, total := (*hostDays+hosts*days-1)/(hosts*days), simulation.Counts{}
	var mu sync.Mutex
	runs, failed := errgroup.WithContext(ctx)
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < histories && failed.Err() == nil; i++ {
		own := options
		own.Seed = *firstSeed + uint64(i)
		runs.Go(func() error {
			counts, err := run(ctx, own)
			mu.Lock()
			defer mu.Unlock()
			for name, count := range counts {
				total[name] += count
				if slices.Contains(forbidden, name) {
					err = fmt.Errorf("with SEED=%d, there were %d %s", own.Seed, count, name)
				}
			}
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		Fail(err.Error())
	}
	GinkgoWriter.Printf("%9d host-days, in %d histories\n", histories*hosts*length, histories)
	for _, name := range slices.Sorted(maps.Keys(total)) {
		GinkgoWriter.Printf("%9d %s\n", total[name], name)
	}
	return total
}

var _ = Describe("A fleet at the default timers", func() {
	It("needs no person on a good day, has no power cut, and has lent hosts back in time", func(ctx SpecContext) {
		total := runHistories(ctx, 1, simulation.Options{Events: simulation.GoodDay, Faultless: true},
			simulation.Alerts, simulation.SetAside, "hosts cut off")
		Expect(total["joins"]).To(BeNumerically(">", hosts))
		Expect(total).To(And(HaveKey(simulation.Trials+"Worked"), Not(HaveKey(simulation.Trials+"Failed"))))
		Expect(total).To(HaveKey(simulation.GaveWay), "no host was taken back, so little was shown")
	})

	It("has one history for one seed", func(ctx SpecContext) {
		options := simulation.Options{Seed: *firstSeed, Dir: GinkgoT().TempDir(), Events: simulation.BadDay, Duration: 8 * time.Hour}
		first, err := run(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		second, err := run(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(cmp.Diff(first, second)).To(BeEmpty())
	})

	It("comes through the faults of power with no operator, and sets no host aside", func(ctx SpecContext) {
		total := runHistories(ctx, days, simulation.Options{Events: simulation.PowerDay, Unattended: true}, simulation.SetAside)
		Expect(total).To(And(HaveKey("hangs in a boot"), HaveKey("hangs in a shutdown")), "nothing hung, so little was shown")
	})

	It("hands no team a host that has failed and not passed since, and calls a person only if reboots do not help", func(ctx SpecContext) {
		events := simulation.SickDay(simulation.GoodDay, hosts, *failures)
		total := runHistories(ctx, days, simulation.Options{Events: events, Repair: true, Unattended: true})
		Expect(total[simulation.CuredByReboot] + total[simulation.CuredByPerson]).To(Equal(total[simulation.Faults]))
		if float64(*hostDays)**failures/1000 >= 10 {
			Expect(total).To(And(HaveKey(simulation.CuredByReboot), HaveKey(simulation.Pages)), "few hosts failed, so little was shown")
		}
	})

	It("harms no running Node on a bad day, and serves again afterwards", func(ctx SpecContext) {
		total := runHistories(ctx, days, simulation.Options{Events: simulation.SickDay(simulation.BadDay, hosts, *failures), Repair: true})
		Expect(total).To(HaveKey(simulation.NewerNodes), "no restore met a newer Node, so little was shown")
		for _, count := range []string{simulation.EvictedPods, simulation.BlockedEvictions, simulation.WithdrawnNotices} {
			Expect(total).To(HaveKey(count), "little was taken back, so little was shown")
		}
	})
})
