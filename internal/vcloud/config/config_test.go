package config_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/fromzero-dev/fromzero/internal/vcloud/config"
)

const (
	token  = `s3c#ret;=\`
	sample = "[vCloud]\nCLUSTER_ID=c-1\nCLUSTER_NAME=Hà Nội\nMGMT_URL=https://api.example.com\nPROVIDER_TOKEN=" + token + "\n"
)

var expected = config.Config{ClusterName: "Hà Nội", ClusterURL: "https://api.example.com/clusters/c-1", Token: token}

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func load(text string, env environment) (config.Config, error) {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "cloud-config")
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return config.Load(path, env.get)
}

func edited(pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(sample)
}

func utf16(order unicode.Endianness) string {
	text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))
	return text
}

var _ = Describe("Load", func() {
	DescribeTable("reads a file as people save it",
		func(text string) { Expect(load(text, nil)).To(Equal(expected)) },
		Entry("plain", sample),
		Entry("with CRLF and a byte order mark", "\ufeff"+edited("\n", "\r\n")),
		Entry("with CR alone", edited("\n", "\r")),
		Entry("in UTF-16, as PowerShell redirects", utf16(unicode.LittleEndian)),
		Entry("in big-endian UTF-16", utf16(unicode.BigEndian)),
		Entry("with no final newline", strings.TrimSpace(sample)),
		Entry("in another case", edited("vCloud", "VCLOUD", "CLUSTER_ID", "cluster_id")),
		Entry("with spaces and quotes", edited("CLUSTER_ID=c-1", `  CLUSTER_ID = "c-1"  `)),
		Entry("with comments", "# ours\n"+edited("c-1\n", "c-1 ; production\n; old\n")),
		Entry("with other sections", "[Global]\nCLUSTER_ID=other\n"+sample),
		Entry("with a line twice", sample+"CLUSTER_ID=c-1\n"),
	)

	DescribeTable("refuses a file, naming the cause and never the token",
		func(text, cause string) {
			_, err := load(text, nil)
			Expect(err).To(MatchError(ContainSubstring(cause)))
			Expect(err.Error()).NotTo(ContainSubstring("s3c"))
		},
		Entry("with no section", edited("[vCloud]\n", ""), "no [vCloud] section"),
		Entry("with settings missing", edited("CLUSTER_ID=c-1\n", "", "Hà Nội", ""), "missing CLUSTER_ID, CLUSTER_NAME:"),
		Entry("with the token on a line of its own", sample+"s3cret\n", "line 6: expected"),
		Entry("with two tokens", sample+"provider_token=s3cond\n", "PROVIDER_TOKEN is set to more than one value"),
		Entry("with curly quotes", edited(token, "“s3cret”"), "PROVIDER_TOKEN holds"),
		Entry("that is too large", sample+strings.Repeat("#", 1<<20), "larger than 64 KiB"),
	)

	It("refuses a file that is not there, whatever the environment has", func() {
		_, err := config.Load(filepath.Join(GinkgoT().TempDir(), "absent"), func(string) string { return "set" })
		Expect(err).To(MatchError(os.ErrNotExist))
	})

	It("takes from the environment what the file lacks, less a Secret's newline", func() {
		env := environment{"CLUSTER_ID": "ignored", "PROVIDER_TOKEN": token + "\n"}
		Expect(load(edited(token, ""), env)).To(Equal(expected))
	})

	withURL := func(url, id string) (config.Config, error) {
		return config.Load("", environment{"CLUSTER_ID": id, "CLUSTER_NAME": "n", "MGMT_URL": url, "PROVIDER_TOKEN": "t"}.get)
	}

	DescribeTable("finds the cluster's URL",
		func(url, id, want string) { Expect(withURL(url, id)).To(HaveField("ClusterURL", want)) },
		Entry(nil, "https://h.test/api/v2/", "c-1", "https://h.test/api/v2/clusters/c-1"),
		Entry(nil, "https://h.test/api/v2/clusters/c-1/", "c-1", "https://h.test/api/v2/clusters/c-1"),
		Entry(nil, "https://h.test", "a/b?c", "https://h.test/clusters/a%2Fb%3Fc"),
		Entry(nil, "http://127.0.0.1:80", "c-1", "http://127.0.0.1:80/clusters/c-1"),
		Entry(nil, "http://[::1]", "c-1", "http://[::1]/clusters/c-1"),
	)

	DescribeTable("refuses a URL",
		func(url, cause string) { Expect(withURL(url, "c-1")).Error().To(MatchError(ContainSubstring(cause))) },
		Entry(nil, "h.test", "MGMT_URL is not a URL"),
		Entry(nil, "http://h.test", "must start with https://"),
		Entry(nil, "http://127.0.0.1.h.test", "must start with https://"),
		Entry(nil, "https://user:password@h.test", "no user name"),
		Entry(nil, "https://h.test/?a=b", "query"),
		Entry(nil, "https://h.test/clusters/c-12", `not followed by the CLUSTER_ID, "c-1"`),
	)
})
