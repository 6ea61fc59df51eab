package service

import (
	"bytes"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestService(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Service")
}

var _ = It("keeps a flag's text from becoming a directive, a specifier or a variable", func() {
	options, err := unit.DeserializeOptions(bytes.NewReader(render(
		[]string{"--downloadpath=/a b\"\nExecStartPost=/bin/reboot %h $HOME"}, []string{"HTTPS_PROXY=http://u:p%40$@proxy\n[Install]"})))
	Expect(err).NotTo(HaveOccurred())
	Expect(options).NotTo(ContainElement(HaveField("Name", "ExecStartPost")))
	Expect(options).To(ContainElements(
		unit.NewUnitOption("Service", "ExecStart", program+` "--downloadpath=/a b\"\nExecStartPost=/bin/reboot %%h $$HOME"`),
		unit.NewUnitOption("Service", "Environment", `"HTTPS_PROXY=http://u:p%%40$@proxy\n[Install]"`)))
})
