package api

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) metrics {
	return metrics{
		requests: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "fromzero_vcloud_api_requests_total",
			Help: "Requests to the VCloud API, counting each retry.",
		}, []string{"operation", "result"}),
		latency: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "fromzero_vcloud_api_request_duration_seconds",
			Help: "Time that the VCloud API took to answer a request.",
		}, []string{"operation"}),
	}
}

func (m metrics) observe(operation string, took time.Duration, err error) {
	result := "success"
	if err != nil {
		result = "error"
	}
	m.requests.WithLabelValues(operation, result).Inc()
	m.latency.WithLabelValues(operation).Observe(took.Seconds())
}
