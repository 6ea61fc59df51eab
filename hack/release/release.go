package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A release is one version's files.
type release struct {
	version, registry string
	platforms         []string
	buildFlags        string

	caBundle, helm, kubectl, nfpm string

	// dist is for what ships, and scratch for what it is made from.
	dist, scratch string
}

func (r *release) write(ctx context.Context) (err error) {
	if r.scratch, err = os.MkdirTemp("", "fromzero-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)

	// The quick steps come first, so that a bad version or chart costs no compiling.
	for _, step := range []func(context.Context) error{r.writeProvider, r.writeCharts, r.writePrograms} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if err := os.CopyFS(filepath.Join(r.dist, "examples"), os.DirFS("examples")); err != nil {
		return err
	}
	return r.writeChecksums()
}

// writeChecksums lists every file as `sha256sum --check` reads them.
func (r *release) writeChecksums() error {
	var list []byte
	dist := os.DirFS(r.dist)
	err := fs.WalkDir(dist, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(dist, path)
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(content), path)
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.dist, "checksums.txt"), list, 0o644)
}
