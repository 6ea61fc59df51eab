package report

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Counts hold a number for each namespace and kind of thing.
type Counts map[Series]int

// A Series holds the values of a gauge's labels. Name is empty for a gauge with two.
type Series struct{ Namespace, Kind, Name string }

// A ScrapedGauge is counted at each scrape. Added to a manager, it registers itself only on the
// leader, so that a sum over replicas is right.
type ScrapedGauge struct {
	Gauge *prometheus.Desc
	Count func(context.Context) (Counts, error)
}

// Start implements manager.Runnable.
func (c ScrapedGauge) Start(context.Context) error { return metrics.Registry.Register(c) }

// Describe implements prometheus.Collector.
func (c ScrapedGauge) Describe(out chan<- *prometheus.Desc) { out <- c.Gauge }

// Collect implements prometheus.Collector.
func (c ScrapedGauge) Collect(out chan<- prometheus.Metric) {
	counts, err := c.Count(context.Background())
	if err != nil {
		// An invalid metric would fail the whole scrape, and so hide the metrics that explain the failure.
		klog.ErrorS(err, "Leaving a gauge out of a scrape", "gauge", c.Gauge.String())
		return
	}
	for series, count := range counts {
		values := []string{series.Namespace, series.Kind}
		if series.Name != "" {
			values = append(values, series.Name)
		}
		out <- prometheus.MustNewConstMetric(c.Gauge, prometheus.GaugeValue, float64(count), values...)
	}
}
