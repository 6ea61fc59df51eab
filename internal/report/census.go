package report

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// A Tally is a count for each namespace and kind of thing.
type Tally map[Cell]int

// A Cell holds the values of a census's two labels.
type Cell struct{ Namespace, Kind string }

// A Census is a gauge that is counted at each scrape. Added to a manager, it registers itself only on the
// leader, so that a sum over replicas is right.
type Census struct {
	Gauge *prometheus.Desc
	Count func(context.Context) (Tally, error)
}

// Start implements manager.Runnable.
func (c Census) Start(context.Context) error { return metrics.Registry.Register(c) }

// Describe implements prometheus.Collector.
func (c Census) Describe(out chan<- *prometheus.Desc) { out <- c.Gauge }

// Collect implements prometheus.Collector.
func (c Census) Collect(out chan<- prometheus.Metric) {
	tally, err := c.Count(context.Background())
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.Gauge, err)
		return
	}
	for cell, count := range tally {
		out <- prometheus.MustNewConstMetric(c.Gauge, prometheus.GaugeValue, float64(count), cell.Namespace, cell.Kind)
	}
}
