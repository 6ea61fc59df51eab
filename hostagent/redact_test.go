package hostagent

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Agent")
}

var _ = DescribeTable("A failure is reported without", func(secret string) {
	Expect(redact(fmt.Errorf("command 2 of 3 in runcmd: bash: exit status 1: %s", secret))).
		To(MatchError("command 2 of 3 in runcmd: bash: exit status 1: [redacted]"))
},
	Entry("a bootstrap token", "abcdef.0123456789abcdef"),
	Entry("a ServiceAccount's token", "eyJhbGciOi.eyJpc3MiOi.c2ln-_"),
	Entry("a private key", "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----"),
	Entry("a line of a key whose start was cut off", strings.Repeat("MIIE", 16)+"\n"),
)
