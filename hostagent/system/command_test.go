package system_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

func TestSystem(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "System")
}

var _ = DescribeTable("A failed program's output is quoted without", func(ctx context.Context, secret string) {
	_, err := system.Linux{}.Run(ctx, system.Command{Args: []string{"/bin/sh", "-c", "cat >&2; exit 3"}, Stdin: "bad: " + secret + " here"})
	Expect(err).To(MatchError("sh: exit status 3: bad: [redacted] here"))
},
	Entry("a bootstrap token", "abcdef.0123456789abcdef"),
	Entry("a ServiceAccount's token", "eyJhbGciOi.eyJpc3MiOi.c2ln-_"),
	Entry("a private key longer than the quote", "-----BEGIN RSA PRIVATE KEY-----\n"+strings.Repeat("MIIEow\n", 300)+"-----END RSA PRIVATE KEY-----"),
)
