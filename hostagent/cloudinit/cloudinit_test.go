package cloudinit_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/hostagent/cloudinit"
)

var host = cloudinit.Host{Name: "node-1", DefaultInterface: "ens3"}

func TestCloudInit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cloud-init")
}

func parse(data string) (cloudinit.Config, error) {
	return cloudinit.Parse([]byte(data), host)
}

// oneFile is cloud-config for the file /a, with more fields.
func oneFile(fields string) string {
	return "write_files: [{path: /a, " + fields + "}]"
}

func gzipBase64(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(content)) // A buffer takes all.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

var _ = Describe("What Cluster API's controllers make", func() {
	read := func(name string) cloudinit.Config {
		GinkgoHelper()
		data, err := os.ReadFile(path.Join("testdata", name))
		Expect(err).NotTo(HaveOccurred())
		config, err := cloudinit.Parse(data, host)
		Expect(err).NotTo(HaveOccurred())
		return config
	}

	It("is read in full for a first control plane Node", func() {
		config := read("init.yaml")
		Expect(config.Files).To(HaveLen(10))
		Expect(config.Files).To(ContainElement(And(HaveField("Path", "/etc/kubernetes/pki/ca.key"), HaveField("Mode", fs.FileMode(0o600)))))
		Expect(config.Commands).To(HaveLen(3))
		Expect(config.Commands[2]).To(HaveExactElements("/bin/bash", "-c", MatchRegexp("^kubeadm init .* && echo success > ")))
		Expect(config.Skipped).To(BeEmpty())
	})

	It("has the directives named that are not run", func() {
		Expect(read("join.yaml").Skipped).To(HaveExactElements("ntp", "users"))
	})
})

var _ = DescribeTable("A file's content",
	func(fields, content string) {
		Expect(parse(oneFile(fields))).To(HaveField("Files", ConsistOf(HaveField("Content", BeEquivalentTo(content)))))
	},
	Entry("is plain by default", "content: aGk=", "aGk="),
	Entry("may be base64", "content: aGk=, encoding: base64", "hi"),
	Entry("may be base64 in lines", `content: "aG\nk=\n", encoding: b64`, "hi"),
	Entry("may be compressed", "encoding: gzip+base64, content: "+gzipBase64("hi"), "hi"),
	Entry("keeps bytes that are not text", "encoding: gz+b64, content: "+gzipBase64("\xff\x00"), "\xff\x00"),
	Entry("gets the interface", `content: "{{ .DefaultNetworkInterfaceName }} {{.DefaultNetworkInterfaceName}}"`, "ens3 ens3"),
	Entry("gets it once decoded", "encoding: gz+b64, content: "+gzipBase64("{{ .DefaultNetworkInterfaceName }}"), "ens3"),
	Entry("gets the host's name", `content: "{{ .Hostname }} {{ ds.meta_data.hostname }} {{ v1.local_hostname }}"`, "node-1 node-1 node-1"),
	Entry("keeps another program's templates", `content: "{{ x }} {{ $labels.job }} {{"`, "{{ x }} {{ $labels.job }} {{"),
)

var _ = DescribeTable("A file's permissions",
	func(fields string, mode fs.FileMode) {
		Expect(parse(oneFile(fields))).To(HaveField("Files", ConsistOf(HaveField("Mode", mode))))
	},
	Entry("have a default", "content: a", fs.FileMode(0o644)),
	Entry("are octal when quoted", "permissions: '640'", fs.FileMode(0o640)),
	Entry("are octal when bare", "permissions: 0640", fs.FileMode(0o640)),
)

var _ = DescribeTable("A command",
	func(item string, command ...string) {
		Expect(parse("runcmd: [" + item + "]")).To(HaveField("Commands", Equal([][]string{command})))
	},
	Entry("gets a shell if it is a string", `"a | b; $c"`, "/bin/bash", "-c", "a | b; $c"),
	Entry("gets none if it is a list", `[a, "$c"]`, "a", "$c"),
	Entry("gets the host's name as a string", `"echo {{ local_hostname }}"`, "/bin/bash", "-c", "echo node-1"),
	Entry("gets the host's name as a list", `[echo, "{{ local_hostname }}"]`, "echo", "node-1"),
	Entry("keeps Go templates, as in docker's --format", `"a {{ .Hostname }}"`, "/bin/bash", "-c", "a {{ .Hostname }}"),
)

var _ = DescribeTable("A refusal says where, and never quotes the data",
	func(data, message string) {
		Expect(parse(data)).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("SECRET")))))
	},
	Entry(nil, "a: b\nSECRET: : c", "not valid YAML at line 2"),
	Entry(nil, "#!/bin/sh\necho SECRET", "not cloud-config"),
	Entry(nil, "runcmd: SECRET", "runcmd: not a list"),
	Entry(nil, "runcmd: [a, {SECRET: b}]", "runcmd: item 2 is neither"),
	Entry(nil, "write_files: [{path: SECRET}]", "item 1: its path"),
	Entry(nil, oneFile("content: [SECRET]"), "not a list of files"),
	Entry(nil, oneFile("permissions: SECRET"), "not octal"),
	Entry(nil, oneFile("encoding: SECRET"), "its encoding"),
	Entry(nil, oneFile("encoding: base64, content: SECRET!"), "not base64"),
	Entry(nil, oneFile("encoding: gzip, content: SECRET"), "not gzip"),
)

var _ = It("refuses files that unpack to too much in all", func() {
	half := fmt.Sprintf("{path: /a, encoding: gz+b64, content: %s}", gzipBase64(strings.Repeat("a", cloudinit.MaxSize/2+1)))
	Expect(parse("write_files: [" + half + "," + half + "]")).Error().To(MatchError(ContainSubstring("item 2: the files are over 16 MiB")))
})

var _ = It("refuses to fill in an interface that the host does not have", func() {
	Expect(cloudinit.Parse([]byte(oneFile(`content: "{{ .DefaultNetworkInterfaceName }}"`)), cloudinit.Host{Name: "node-1"})).
		Error().To(MatchError(ContainSubstring("no default route")))
})

// FuzzParse holds Parse to what the agent relies on when it writes the files and runs the commands.
func FuzzParse(f *testing.F) {
	for _, name := range []string{"init.yaml", "join.yaml"} {
		seed, err := os.ReadFile(path.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := cloudinit.Parse(data, host)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(config.Commands).NotTo(ContainElement(BeEmpty()))
		for _, file := range config.Files {
			g.Expect(file.Path).To(And(HavePrefix("/"), Equal(path.Clean(file.Path))))
			g.Expect(file.Mode).To(Equal(file.Mode.Perm()))
		}
	})
}
