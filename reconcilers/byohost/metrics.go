package byohost

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

var (
	releaseSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "fromzero_release_duration_seconds", Help: "Time from the start of a host's release to its return to the pool.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	})
	hostsByState = prometheus.NewDesc("fromzero_hosts", "ByoHosts, by state.", []string{"host_namespace", "state"}, nil)
)

// census counts hosts at each scrape. It registers itself only on the leader, so that a sum over replicas is right.
type census struct{ cache client.Reader }

func (c census) Start(context.Context) error { return metrics.Registry.Register(c) }

func (c census) Describe(out chan<- *prometheus.Desc) { out <- hostsByState }

func (c census) Collect(out chan<- prometheus.Metric) {
	var hosts infrav1.ByoHostList
	if err := c.cache.List(context.Background(), &hosts, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(hostsByState, err)
		return
	}
	counts := map[[2]string]float64{}
	for i := range hosts.Items {
		host := &hosts.Items[i]
		// A pool with no Ready host is the case to alert on, so that series is there at 0.
		counts[[2]string{host.Namespace, string(infrav1.HostReady)}] += 0
		if host.Status.State != "" {
			counts[[2]string{host.Namespace, string(host.Status.State)}]++
		}
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(hostsByState, prometheus.GaugeValue, count, labels[:]...)
	}
}
