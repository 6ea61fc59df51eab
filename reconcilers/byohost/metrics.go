package byohost

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/report"
)

var (
	releaseSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "fromzero_release_duration_seconds", Help: "Time from the start of a host's release to its return to the pool.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	})
	hostSeconds = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "fromzero_host_seconds_total", Help: "Time that ByoHosts have spent in each state, while this replica led.",
	}, []string{"host_namespace", "state"})
	hostsByState = prometheus.NewDesc("fromzero_hosts", "ByoHosts, by state.", []string{"host_namespace", "state"}, nil)
)

func (r *reconciler) countHosts(ctx context.Context) (report.Counts, error) {
	index, err := r.hosts.HostIndex(ctx)
	if err != nil {
		return nil, err
	}
	counts := report.Counts{}
	for _, host := range index.All() {
		// A pool with no Ready host is a case to watch for, so that series is there at 0.
		counts[report.Series{Namespace: host.Namespace, Kind: string(infrav1.HostReady)}] += 0
		if host.Status.State != "" {
			counts[report.Series{Namespace: host.Namespace, Kind: string(host.Status.State)}]++
		}
	}
	return counts, nil
}

// sampleInterval is the precision of hostSeconds.
const sampleInterval = 5 * time.Second

// accrueSeconds runs for as long as this replica leads.
func (r *reconciler) accrueSeconds(ctx context.Context) error {
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-time.After(sampleInterval):
			counts, _ := r.countHosts(ctx) // The cache fails only as the manager stops.
			for series, count := range counts {
				hostSeconds.WithLabelValues(series.Namespace, series.Kind).Add(float64(count) * now.Sub(last).Seconds())
			}
			last = now
		}
	}
}
