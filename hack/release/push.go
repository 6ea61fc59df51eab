package main

import (
	"context"
	"errors"
	"os"
	"path"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// push sends the image in an archive to a registry, under its own name and tag, and returns where it is.
func push(ctx context.Context, archive, registry string) (name.Reference, error) {
	folder, err := os.MkdirTemp("", "fromzero-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if _, err := output(ctx, nil, "tar", "-x", "-f", archive, "-C", folder); err != nil {
		return nil, err
	}
	contents, err := layout.ImageIndexFromPath(folder)
	if err != nil {
		return nil, err
	}
	listing, err := contents.IndexManifest()
	if err != nil {
		return nil, err
	}
	if len(listing.Manifests) != 1 {
		return nil, errors.New("the archive must hold exactly one image")
	}
	entry := listing.Manifests[0]
	index, err := contents.ImageIndex(entry.Digest)
	if err != nil {
		return nil, err
	}
	// Strictly, so that a name with no host is an error and not a push to a public registry.
	target, err := name.NewTag(registry+"/"+path.Base(entry.Annotations[nameAnnotation]), name.StrictValidation)
	if err != nil {
		return nil, err
	}
	return target, remote.WriteIndex(target, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}
