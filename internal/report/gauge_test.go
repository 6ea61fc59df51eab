package report_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fromzero-dev/fromzero/internal/report"
)

func TestReport(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Report")
}

var _ = It("A gauge that cannot be counted is left out of a scrape, and the others stay", func() {
	registry := prometheus.NewRegistry()
	for name, failure := range map[string]error{"sound": nil, "failing": errors.New("the cache is not filled")} {
		registry.MustRegister(report.ScrapedGauge{
			Gauge: prometheus.NewDesc(name, "", []string{"namespace", "kind"}, nil),
			Count: func(context.Context) (report.Counts, error) {
				return report.Counts{{Namespace: "a", Kind: "b"}: 1}, failure
			},
		})
	}
	Expect(registry.Gather()).To(HaveExactElements(HaveField("GetName()", "sound")))
})
