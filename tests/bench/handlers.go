package main

import (
	"context"
	"fmt"
	"math"
	"time"

	dto "github.com/prometheus/client_model/go"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/fromzero-dev/fromzero/tests/lab"
)

const latencyMetric = "controller_runtime_webhook_latency_seconds"

// judgeHandlers takes its floor from the twins that do nothing, which this process serves.
func (f *fleet) judgeHandlers(ctx context.Context, updates int, results *table) error {
	own, err := ctrlmetrics.Registry.Gather()
	if err != nil {
		return err
	}
	twins := lab.Metrics{}
	for _, family := range own {
		twins[family.GetName()] = family
	}
	floor, err := latencyOf(twins, lab.ServedWebhook, updates)
	if err != nil {
		return err
	}
	manager, err := f.Lab.Manager.Metrics(ctx)
	if err != nil {
		return err
	}
	for _, path := range []string{"/mutate-nodegroup", "/validate-nodegroup"} {
		took, err := latencyOf(manager, path, updates)
		if err != nil {
			return err
		}
		results.compare(fmt.Sprintf("Handler `%s`, p99", path), took.p99, floor.p99, " doing nothing", 1.3)
		results.compare("The same, median", took.median, floor.median, "", 1.6)
	}
	return nil
}

type latency struct{ p99, median time.Duration }

func latencyOf(metrics lab.Metrics, webhook string, updates int) (latency, error) {
	series := metrics.Series(latencyMetric, map[string]string{"webhook": webhook})
	// The webhooks fail open, so a broken one would look fast.
	if len(series) != 1 || int(series[0].GetHistogram().GetSampleCount()) < updates {
		return latency{}, fmt.Errorf("%s did not answer each of %d updates: %v", webhook, updates, series)
	}
	histogram := series[0].GetHistogram()
	return latency{p99: quantile(histogram, 0.99), median: quantile(histogram, 0.5)}, nil
}

// quantile returns the upper bound of the native histogram's bucket that holds the quantile.
func quantile(histogram *dto.Histogram, q float64) time.Duration {
	var index int32
	var inBucket, seen int64
	deltas := histogram.GetPositiveDelta()
	for _, span := range histogram.GetPositiveSpan() {
		index += span.GetOffset()
		for range span.GetLength() {
			inBucket, deltas = inBucket+deltas[0], deltas[1:]
			if seen += inBucket; float64(seen) >= q*float64(histogram.GetSampleCount()) {
				return time.Duration(math.Exp2(math.Ldexp(float64(index), -int(histogram.GetSchema()))) * float64(time.Second))
			}
			index++
		}
	}
	return math.MaxInt64
}
