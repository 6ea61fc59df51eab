package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// Metrics is one scrape, by the name of each metric.
type Metrics map[string]*dto.MetricFamily

// Series returns the series of a metric that have these labels.
func (m Metrics) Series(name string, labels map[string]string) []*dto.Metric {
	return slices.DeleteFunc(slices.Clone(m[name].GetMetric()), func(series *dto.Metric) bool {
		matched := 0
		for _, label := range series.GetLabel() {
			if wanted, named := labels[label.GetName()]; named && wanted == label.GetValue() {
				matched++
			}
		}
		return matched < len(labels)
	})
}

// Sum adds up the series of a counter or gauge that have these labels.
func (m Metrics) Sum(name string, labels map[string]string) (sum float64) {
	for _, series := range m.Series(name, labels) {
		sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
	}
	return sum
}

// Metrics scrapes the replica, in the format that carries native histograms.
func (r *Replica) Metrics(ctx context.Context) (Metrics, error) {
	format := expfmt.NewFormat(expfmt.TypeProtoDelim)
	page, err := r.scrape(ctx, format)
	if err != nil {
		return nil, err
	}
	defer page.Close()
	metrics, decoder := Metrics{}, expfmt.NewDecoder(page, format)
	for {
		family := &dto.MetricFamily{}
		if err := decoder.Decode(family); errors.Is(err, io.EOF) {
			return metrics, nil
		} else if err != nil {
			return nil, err
		}
		metrics[family.GetName()] = family
	}
}

// ManagerMetrics returns the manager's /metrics page as text.
func (l *Lab) ManagerMetrics(ctx context.Context) (string, error) {
	page, err := l.Manager.scrape(ctx, expfmt.NewFormat(expfmt.TypeTextPlain))
	if err != nil {
		return "", err
	}
	defer page.Close()
	text, err := io.ReadAll(page)
	return string(text), err
}

func (r *Replica) scrape(ctx context.Context, format expfmt.Format) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.metrics.String()+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", string(format))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		cause, err := io.ReadAll(response.Body)
		return nil, errors.Join(fmt.Errorf("scraping the manager: %s", cause), err)
	}
	return response.Body, nil
}
