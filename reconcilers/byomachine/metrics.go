package byomachine

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

var (
	claimSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "fromzero_claim_duration_seconds", Help: "Time from a ByoMachine's creation to its claim of a host.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	})
	joinSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "fromzero_join_duration_seconds", Help: "Time from a host's join Secret to its Node.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	})
	waitingMachines = prometheus.NewDesc("fromzero_waiting_machines", "ByoMachines that are not Ready, by the reason.",
		[]string{"machine_namespace", "reason"}, nil)
)

// census counts waiting machines at each scrape. It registers itself only on the leader, so that a sum
// over replicas is right.
type census struct{ cache client.Reader }

func (c census) Start(context.Context) error { return metrics.Registry.Register(c) }

func (c census) Describe(out chan<- *prometheus.Desc) { out <- waitingMachines }

func (c census) Collect(out chan<- prometheus.Metric) {
	var machines infrav1.ByoMachineList
	if err := c.cache.List(context.Background(), &machines, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(waitingMachines, err)
		return
	}
	counts := map[[2]string]float64{}
	for i := range machines.Items {
		if ready := machines.Items[i].Status.Conditions.Get(infrav1.ReadyCondition); ready.Reason != "" && !ready.IsTrue() {
			counts[[2]string{machines.Items[i].Namespace, ready.Reason}]++
		}
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(waitingMachines, prometheus.GaugeValue, count, labels[:]...)
	}
}
