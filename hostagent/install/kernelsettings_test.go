package install

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzKernelSettings holds that a bundle can name no file outside /proc/sys, and no option of modprobe.
func FuzzKernelSettings(f *testing.F) {
	f.Add("# Ours.\nnet.ipv4.conf.eth0/100.rp_filter = 2\n-vm/max_map_count=262144\n")
	f.Add("net.//.//.etc = 1\n")
	f.Add("overlay\n; ip_vs\n--remove\n")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		settings := nodeKernelSettings()
		_, _ = settings.addSysctls(text), settings.addModules(text) // What was read before a refusal must be sound too.
		for name, setting := range settings.sysctls {
			file := flipSeparators.Replace(name)
			g.Expect(file).To(And(Satisfy(filepath.IsLocal), Equal(filepath.Clean(file))))
			g.Expect(setting.value).NotTo(ContainSubstring("\n"))
		}
		g.Expect(settings.modules).To(HaveEach(Not(Or(BeEmpty(), HavePrefix("-"), MatchRegexp(`[\s/]`)))))
	})
}
