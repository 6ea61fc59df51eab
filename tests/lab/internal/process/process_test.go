package process_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
)

func TestAwaitQuotesTheLogOfAProcessThatEnds(t *testing.T) {
	g := NewWithT(t)
	p, err := process.Start(filepath.Join(t.TempDir(), "log"), "sh", "-c", "echo unknown flag >&2; exit 2")
	g.Expect(err).NotTo(HaveOccurred())

	err = p.Await(t.Context(), func(context.Context) error { return errors.New("not ready") })

	g.Expect(err).To(MatchError(And(HavePrefix("sh ended (exit status 2)"), HaveSuffix("unknown flag"))))
	g.Expect(p.Running()).To(BeFalse())
}
