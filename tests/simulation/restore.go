package simulation

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/simulation/memapi"
)

// backupChance is one in how many writes is followed by a backup. Backups by the clock would rarely catch a claim halfway.
const backupChance = 8

// A backup is the management cluster at one moment.
type backup struct {
	at      time.Time
	objects *memapi.Objects
}

func (w *World) backUp() { w.backups = append(w.backups, backup{w.clock.Now(), w.api.Objects.Clone()}) }

// pickBackup takes a recent one as often as one of any age.
func (w *World) pickBackup() backup {
	reach := pick(w, []int{5, 50, len(w.backups)})
	return pick(w, w.backups[max(0, len(w.backups)-reach):])
}

// restoreEtcd brings everything back as it was, with its status and its Leases.
func (w *World) restoreEtcd() {
	from := w.pickBackup()
	w.inflict(&w.apiOutage, w.outageTime(), w.adjustAPI)
	w.note(everyone, "etcd is restored to %s", from.at.Format(time.StampMilli))
	w.api.Objects = from.objects.Clone()
	w.auditRestore()
	// The snapshot of an earlier cluster was made under another CA.
	if !from.at.After(w.clusterMadeAt) {
		w.readmitHosts()
	}
}

// restoreIntoNewCluster creates the objects again. They lose their status and any deletion that had begun.
func (w *World) restoreIntoNewCluster() {
	from := w.pickBackup()
	w.inflict(&w.apiOutage, w.outageTime(), w.adjustAPI)
	w.note(everyone, "a new cluster gets the objects of %s", from.at.Format(time.StampMilli))
	w.api.Objects, w.clusterMadeAt = memapi.NewObjects(), w.clock.Now()
	for _, stored := range from.objects.Everything() {
		switch stored.(type) {
		case *coordinationv1.Lease, *rbacv1.Role, *rbacv1.RoleBinding:
			continue
		}
		object, _ := stored.DeepCopyObject().(client.Object)
		object.SetDeletionTimestamp(nil)
		memapi.DropStatus(object)
		w.api.Objects.Apply(memapi.Change{After: object})
	}
	w.auditRestore()
	w.readmitHosts()
}

// readmitHosts wakes every host to be enrolled again, as kubectl fromzero restore --apply does.
func (w *World) readmitHosts() {
	for _, h := range w.hosts {
		woken := h.record().DeepCopy()
		metav1.SetMetaDataAnnotation(&woken.ObjectMeta, infrav1.WakeAnnotation, w.clock.Now().Format(time.RFC3339))
		w.api.Objects.Apply(memapi.Change{Before: h.record(), After: woken})
		h.admitted = false
		if h.agent != nil {
			h.startAgent()
		}
	}
}

// adjustAPI takes the management cluster down or brings it back, as its faults require.
func (w *World) adjustAPI() {
	w.api.Down = w.apiOutage.active()
	w.adjustManager()
	w.clusterAPI.resync()
	for _, h := range w.hosts {
		h.syncLater()
	}
}
