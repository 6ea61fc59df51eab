package main

import (
	"archive/tar"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestRelease(t *testing.T) {
	t.Chdir("../..")
	RegisterFailHandler(Fail)
	RunSpecs(t, "Release")
}

var _ = Describe("A release", func() {
	It("has every program of cmd/", func() {
		folders, err := os.ReadDir("cmd")
		Expect(err).NotTo(HaveOccurred())
		var names []string
		for _, p := range programs {
			names = append(names, p.name)
		}
		for _, folder := range folders {
			Expect(names).To(ContainElement(folder.Name()))
		}
	})

	DescribeTable("refuses a version that clusterctl would",
		func(ctx SpecContext, version, complaint string) {
			r := release{version: version, dist: GinkgoT().TempDir()}
			Expect(r.write(ctx)).To(MatchError(ContainSubstring(complaint)))
		},
		Entry("not semantic", "latest", "must look like v1.2.3"),
		Entry("of an unlisted series", "v99.1.0", "add the series 99.1 to templates/metadata.yaml"),
	)
})

var _ = Describe("An image", func() {
	It("reaches a registry whole, with each architecture's program and the CA roots", func(ctx SpecContext) {
		archive := filepath.Join(GinkgoT().TempDir(), "image.tar")
		Expect(image{
			name: "localhost/example:v1.2.3", entrypoint: "/example", caBundle: fileWith("roots"),
			binaries: map[string]string{"amd64": fileWith("for amd64"), "arm64": fileWith("for arm64")},
		}.write(archive)).To(Succeed())
		server := httptest.NewServer(registry.New(registry.Logger(log.New(GinkgoWriter, "", 0))))
		DeferCleanup(server.Close)
		destination := server.Listener.Addr().String() + "/team"

		pushed, err := push(ctx, archive, destination)
		Expect(err).NotTo(HaveOccurred())
		Expect(pushed.String()).To(Equal(destination + "/example:v1.2.3"))

		for _, arch := range []string{"amd64", "arm64"} {
			pulled, err := remote.Image(pushed, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
			Expect(err).NotTo(HaveOccurred())
			Expect(validate.Image(pulled)).To(Succeed())
			Expect(pulled.ConfigFile()).To(HaveField("Config", v1.Config{Entrypoint: []string{"/example"}, User: "65532:65532"}))
			Expect(filesOf(pulled)).To(Equal(map[string]string{"example": "for " + arch, "etc/ssl/certs/ca-certificates.crt": "roots"}))
		}
	})
})

func fileWith(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func filesOf(img v1.Image) map[string]string {
	files := map[string]string{}
	archive := tar.NewReader(mutate.Extract(img))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		Expect(err).NotTo(HaveOccurred())
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			Expect(err).NotTo(HaveOccurred())
			files[header.Name] = string(content)
		}
	}
}
