package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// The first is the standard's, and the second what containerd and Docker read.
	nameAnnotation           = "org.opencontainers.image.ref.name"
	containerdNameAnnotation = "io.containerd.image.name"

	// Numeric, so that kubelet can tell that it is not root.
	nonRootUser = "65532:65532"
	// The first place where Go looks on Linux.
	caBundlePath = "etc/ssl/certs/ca-certificates.crt"
)

// An image holds one static program and the CA roots, for each architecture.
type image struct {
	name, entrypoint, caBundle string
	// binaries are the program's files, by architecture.
	binaries map[string]string
}

// write saves the image as a tar of an OCI layout.
func (img image) write(archive string) error {
	var index v1.ImageIndex = empty.Index
	for _, arch := range slices.Sorted(maps.Keys(img.binaries)) {
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		built, err := img.build(platform)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: platform}})
	}

	folder, err := os.MkdirTemp("", "fromzero-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	names := map[string]string{nameAnnotation: img.name, containerdNameAnnotation: img.name}
	named := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})
	if _, err := layout.Write(folder, named); err != nil {
		return err
	}
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(file, os.DirFS(folder)), file.Close())
}

func (img image) build(platform *v1.Platform) (v1.Image, error) {
	layer, err := img.layer(platform.Architecture)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{img.entrypoint}, User: nonRootUser},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// layer has no times or owners in it, so the same program always gives the same digest.
func (img image) layer(arch string) (v1.Layer, error) {
	binary, err := os.ReadFile(img.binaries[arch])
	if err != nil {
		return nil, err
	}
	roots, err := os.ReadFile(img.caBundle)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = writeTar(&content, fstest.MapFS{
		strings.TrimPrefix(img.entrypoint, "/"): {Data: binary, Mode: 0o555},
		caBundlePath:                            {Data: roots, Mode: 0o444},
	})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

func writeTar(out io.Writer, files fs.FS) error {
	archive := tar.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
