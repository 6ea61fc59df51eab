package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/tests/census"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

// What must never happen.
const (
	twoMachines = "a host has two Machines"
	twoHosts    = "a Machine has two hosts"
	unclean     = "an unclean host is claimed"
)

// Where the API server stores what the watcher reads.
const (
	registry          = "/registry/"
	hostsFolder       = registry + "infrastructure.cluster.x-k8s.io/byohosts"
	byoMachinesFolder = registry + "infrastructure.cluster.x-k8s.io/byomachines"
	groupsFolder      = registry + "cluster.x-k8s.io/machinedeployments"
	machinesFolder    = registry + "cluster.x-k8s.io/machines"
	nodesFolder       = registry + "minions"
	leasesFolder      = registry + "leases/"
)

// A watcher checks every write, in etcd's order. A watch through the API server would not order one
// kind against another, and would skip what happened while that server was down.
type watcher struct {
	fleet *fleet
	// restoring is true from the start of a restore until the watcher has read its result.
	restoring atomic.Bool

	mu                sync.Mutex
	violations        []string
	cycles, powerOffs int

	stored
	lending

	// claimedAt is the revision that made each claim.
	claimedAt map[string]int64
	// runningClaims have made a Node. endedClaims were released, or a person ordered them cleaned.
	runningClaims, endedClaims sets.Set[string]
	// restoredClaims were in a backup that was restored, and lostClaims were newer than it.
	restoredClaims, lostClaims sets.Set[string]
	// machineAtDeletion is the Machine that each host had when its ByoHost was last deleted.
	machineAtDeletion map[string]string
}

// stored is what the watcher knows of the objects in etcd.
type stored struct {
	hosts map[string]*infrav1.ByoHost
	// providerIDs are by ByoMachine.
	providerIDs map[string]string
	byoMachines map[string]*infrav1.ByoMachine
	machines    map[string]*clusterv1.Machine
	nodes       sets.Set[string]
	// lastClaims holds each host's most recently ended claim, until its ByoHost is deleted.
	lastClaims map[string]endedClaim
}

type endedClaim struct {
	*infrav1.HostClaim

	// machineUID is set if the Machine outlived its claim. In a long run, Cluster API draws some names twice.
	machineUID types.UID
}

func newStored() stored {
	return stored{
		hosts: map[string]*infrav1.ByoHost{}, providerIDs: map[string]string{}, lastClaims: map[string]endedClaim{},
		byoMachines: map[string]*infrav1.ByoMachine{}, machines: map[string]*clusterv1.Machine{}, nodes: sets.New[string](),
	}
}

// watch starts a watcher. Call it before the fleet has any Machine, since it sees only later writes.
func watch(f *fleet) *watcher {
	GinkgoHelper()
	w := &watcher{
		fleet: f, stored: newStored(), claimedAt: map[string]int64{}, machineAtDeletion: map[string]string{},
		runningClaims: sets.New[string](), endedClaims: sets.New[string](),
		restoredClaims: sets.New[string](), lostClaims: sets.New[string](),
	}
	f.watcher, w.auditor = w, census.NewAuditor(cacheLag, w.breached)
	etcd := suite.Must(clientv3.NewFromURL(management.Etcd))
	ctx, stop := context.WithCancel(context.Background())
	for _, h := range f.hosts {
		h.BeforeKubeletStop = func() { noteKubeletStop(ctx, etcd, h) }
	}
	start := suite.Must(etcd.Get(ctx, registry)).Header.Revision
	var reading sync.WaitGroup
	reading.Go(func() {
		err := w.follow(ctx, etcd, start)
		if ctx.Err() == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.violated("the watch ended", "%v", err)
		}
	})
	DeferCleanup(func() error {
		stop()
		reading.Wait()
		return etcd.Close()
	})
	return w
}

// follow checks the writes after a revision. A restore ends the watch by its compaction, and a new one goes on from there.
func (w *watcher) follow(ctx context.Context, etcd *clientv3.Client, revision int64) error {
	for {
		var batch clientv3.WatchResponse
		for batch = range etcd.Watch(ctx, registry, clientv3.WithPrefix(), clientv3.WithRev(revision+1)) {
			w.checkWrites(batch.Events)
		}
		if batch.CompactRevision == 0 || !w.restoring.Load() {
			return batch.Err()
		}
		revision = batch.CompactRevision
		restored, err := etcd.Get(ctx, registry, clientv3.WithPrefix(), clientv3.WithRev(revision))
		if err != nil {
			return err
		}
		w.reload(restored)
		w.restoring.Store(false)
	}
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

// folderOf splits an object's key. The folder of an object of the fleet leaves out its namespace.
func (w *watcher) folderOf(write *clientv3.Event) (folder, name string) {
	folder, name = path.Split(string(write.Kv.Key))
	return strings.TrimSuffix(path.Clean(folder), "/"+w.fleet.Namespace), name
}

func (w *watcher) checkWrites(writes []*clientv3.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range writes {
		folder, name := w.folderOf(write)
		exists := write.Type == clientv3.EventTypePut
		switch folder {
		case hostsFolder:
			w.hostWritten(name, decode[infrav1.ByoHost](w, write), write.Kv.ModRevision)
			w.audit()
		case byoMachinesFolder:
			byoMachine := decode[infrav1.ByoMachine](w, write)
			w.byoMachineWritten(name, byoMachine.Spec.ProviderID)
			w.checkOwnHost(name, byoMachine)
			w.audit()
		case groupsFolder:
			w.checkCapacity(decode[clusterv1.MachineDeployment](w, write))
		case machinesFolder:
			w.machineWritten(name, decode[clusterv1.Machine](w, write))
			w.audit()
		case leasesFolder + lab.ManagerAccount.Namespace:
			if name == leaderLease {
				w.leaseRenewed()
			}
		case nodesFolder:
			setPresence(w.nodes, name, exists)
			if !exists {
				w.checkNodeDeletion(name)
			}
		case kubeletStops:
			w.checkKubeletStop(name, string(write.Kv.Value))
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

// store takes the zero value for a deletion.
func store[T metav1.Object](objects map[string]T, name string, object T) {
	objects[name] = object
	if object.GetName() == "" {
		delete(objects, name)
	}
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

func (w *watcher) hostWritten(name string, host *infrav1.ByoHost, revision int64) {
	var held *infrav1.HostClaim
	if before := w.hosts[name]; before != nil {
		held = before.Spec.Claim
	}
	w.hosts[name] = host
	w.checkOwnClaim(host, held)
	w.followClaims(host)
	switch claim := host.Spec.Claim; {
	case host.Name == "":
		delete(w.lastClaims, name)
		if held != nil {
			w.machineAtDeletion[name] = held.Machine
		}
	case claim == nil && held != nil:
		w.lastClaims[name] = endedClaim{held, w.machineUID(held.Machine)}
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
		w.claimedAt[claim.ID] = revision
	}
}

func (w *watcher) machineUID(name string) types.UID {
	if machine := w.machines[name]; machine != nil {
		return machine.UID
	}
	return ""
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
	if last, had := w.lastClaims[host.Name]; had && w.nodes.Has(host.Name) {
		w.violated(unclean, "%s still has the Node that it had under %s", host.Name, last.Machine)
	} else if last.machineUID != "" && last.Joined && last.machineUID == w.machineUID(last.Machine) {
		w.violated(unclean, "Machine %s may yet delete the Node of %s", last.Machine, host.Name)
	}
	// The disk is read a moment later, when it may hold this claim or a later one, but never an earlier.
	record, err := journal.Load(w.fleet.host(host.Name))
	if err != nil {
		w.violated(unclean, "%s: %v", host.Name, err)
	} else if record != nil && w.claimedAt[record.ClaimID] != 0 {
		w.violated(unclean, "the disk of %s still holds claim %s", host.Name, record.ClaimID)
	}
}
