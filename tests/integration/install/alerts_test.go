package install_test

import (
	"cmp"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The alert rules", func() {
	It("fire when they should, and only then", func() {
		promtool, err := exec.LookPath(cmp.Or(os.Getenv("PROMTOOL"), "promtool"))
		if err != nil {
			Skip("Prometheus's promtool is not on the PATH, and PROMTOOL does not name it")
		}

		output, err := exec.CommandContext(ctx, promtool, "test", "rules", "testdata/alerts.yaml").CombinedOutput()

		Expect(err).NotTo(HaveOccurred(), "%s", output)
	})
})
