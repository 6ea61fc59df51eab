package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

// What must never happen.
const (
	twoMachines = "a host has two Machines"
	twoHosts    = "a Machine has two hosts"
	unclean     = "an unclean host is claimed"
)

// A watcher checks every write, in etcd's order. A watch through the API server would not order one
// kind against another, and would skip what happened while that server was down.
type watcher struct {
	fleet *fleet

	mu                sync.Mutex
	violations        []string
	cycles, powerOffs int

	hosts map[string]*infrav1.ByoHost
	// providerIDs are by ByoMachine.
	providerIDs     map[string]string
	machines, nodes sets.Set[string]
	// lastClaims holds each host's most recently ended claim, until its ByoHost is deleted.
	lastClaims map[string]*infrav1.HostClaim
	claimIDs   sets.Set[string]
	// liveByoMachines exist and are not deleted.
	liveByoMachines sets.Set[string]
	// machineAtDeletion is the Machine that each host had when its ByoHost was last deleted.
	machineAtDeletion map[string]string
}

// watch starts a watcher. Call it before the fleet has any Machine, since it sees only later writes.
func watch(f *fleet) *watcher {
	GinkgoHelper()
	w := &watcher{
		fleet: f, hosts: map[string]*infrav1.ByoHost{}, providerIDs: map[string]string{}, lastClaims: map[string]*infrav1.HostClaim{},
		machines: sets.New[string](), nodes: sets.New[string](), claimIDs: sets.New[string](),
		liveByoMachines: sets.New[string](), machineAtDeletion: map[string]string{},
	}
	etcd := suite.Must(clientv3.NewFromURL(management.Etcd))
	ctx, stop := context.WithCancel(context.Background())
	writes := etcd.Watch(ctx, "/registry/", clientv3.WithPrefix(), clientv3.WithCreatedNotify())
	<-writes
	var reading sync.WaitGroup
	reading.Go(func() {
		for batch := range writes {
			w.checkWrites(batch)
		}
		if ctx.Err() == nil {
			w.checkWrites(clientv3.WatchResponse{Canceled: true})
		}
	})
	DeferCleanup(func() error {
		stop()
		reading.Wait()
		return etcd.Close()
	})
	return w
}

// Violations are what the watcher has seen go wrong.
func (w *watcher) Violations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.violations)
}

// Cycles counts the claims that made a Node and then ended.
func (w *watcher) Cycles() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cycles
}

func (w *watcher) violated(rule, format string, args ...any) {
	w.violations = append(w.violations, rule+": "+fmt.Sprintf(format, args...))
}

func (w *watcher) checkWrites(batch clientv3.WatchResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := batch.Err(); err != nil {
		w.violated("the watch ended", "%v", err)
	}
	ours := "/registry/" + infrav1.GroupVersion.Group
	for _, write := range batch.Events {
		folder, name := path.Split(string(write.Kv.Key))
		exists := write.Type == clientv3.EventTypePut
		switch path.Clean(folder) {
		case path.Join(ours, "byohosts", w.fleet.Namespace):
			w.hostWritten(name, decode[infrav1.ByoHost](w, write))
		case path.Join(ours, "byomachines", w.fleet.Namespace):
			byoMachine := decode[infrav1.ByoMachine](w, write)
			w.byoMachineWritten(name, byoMachine.Spec.ProviderID)
			w.checkOwnHost(name, byoMachine)
		case path.Join("/registry/cluster.x-k8s.io/machinedeployments", w.fleet.Namespace):
			w.checkCapacity(decode[clusterv1.MachineDeployment](w, write))
		case path.Join("/registry/cluster.x-k8s.io/machines", w.fleet.Namespace):
			setPresence(w.machines, name, exists)
		case "/registry/minions":
			if setPresence(w.nodes, name, exists); !exists {
				w.checkNodeDeletion(name)
			}
		}
	}
}

// decode returns the zero value for a deletion.
func decode[T any](w *watcher, write *clientv3.Event) *T {
	object := new(T)
	if write.Type == clientv3.EventTypePut {
		if err := json.Unmarshal(write.Kv.Value, object); err != nil {
			w.violated("an object cannot be read", "%s: %v", write.Kv.Key, err)
		}
	}
	return object
}

func setPresence(names sets.Set[string], name string, exists bool) {
	if exists {
		names.Insert(name)
	} else {
		names.Delete(name)
	}
}

func (w *watcher) byoMachineWritten(name, providerID string) {
	delete(w.providerIDs, name)
	if providerID == "" {
		return
	}
	for other, theirs := range w.providerIDs {
		if theirs == providerID {
			w.violated(twoMachines, "%s and %s are both %s", name, other, providerID)
		}
	}
	w.providerIDs[name] = providerID
}

func (w *watcher) hostWritten(name string, host *infrav1.ByoHost) {
	var held *infrav1.HostClaim
	if before := w.hosts[name]; before != nil {
		held = before.Spec.Claim
	}
	w.hosts[name] = host
	w.checkOwnClaim(host, held)
	switch claim := host.Spec.Claim; {
	case host.Name == "":
		delete(w.lastClaims, name)
		if held != nil {
			w.machineAtDeletion[name] = held.Machine
		}
	case claim == nil && held != nil:
		w.lastClaims[name] = held
		if held.Joined {
			w.cycles++
		}
	case claim == nil, held != nil && held.ID == claim.ID:
	case held != nil:
		w.violated(twoMachines, "%s went from %s straight to %s", name, held.Machine, claim.Machine)
	default:
		w.checkOnlyHost(host)
		w.checkClean(host)
		w.checkQuota(host)
		w.claimIDs.Insert(claim.ID)
	}
}

func (w *watcher) checkOnlyHost(host *infrav1.ByoHost) {
	machine := host.Spec.Claim.Machine
	for _, other := range w.hosts {
		if other != host && other.Spec.Claim != nil && other.Spec.Claim.Machine == machine && !other.Releasing() {
			w.violated(twoHosts, "%s has %s and %s", machine, other.Name, host.Name)
		}
	}
}

func (w *watcher) checkClean(host *infrav1.ByoHost) {
	if phase := host.Status.Progress.Phase; phase != "" && phase != infrav1.ClaimReleased {
		w.violated(unclean, "%s last reported %s", host.Name, phase)
	}
	if last := w.lastClaims[host.Name]; last != nil && w.nodes.Has(host.Name) {
		w.violated(unclean, "%s still has the Node that it had under %s", host.Name, last.Machine)
	} else if last != nil && last.Joined && w.machines.Has(last.Machine) {
		w.violated(unclean, "Machine %s may yet delete the Node of %s", last.Machine, host.Name)
	}
	// The disk is read a moment later, when it may hold this claim or a later one, but never an earlier.
	record, err := journal.Load(w.fleet.host(host.Name))
	if err != nil {
		w.violated(unclean, "%s: %v", host.Name, err)
	} else if record != nil && w.claimIDs.Has(record.ClaimID) {
		w.violated(unclean, "the disk of %s still holds claim %s", host.Name, record.ClaimID)
	}
}
