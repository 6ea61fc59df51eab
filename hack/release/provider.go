package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"k8s.io/apimachinery/pkg/util/version"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/yaml"
)

var managerImage = regexp.MustCompile(`localhost/fromzero:\S+`)

// writeProvider lays the provider out as clusterctl expects of a local repository.
func (r *release) writeProvider(ctx context.Context) error {
	if err := r.checkSeries(); err != nil {
		return err
	}
	folder := filepath.Join(r.dist, "infrastructure-byoh", r.version)
	if err := os.CopyFS(folder, os.DirFS("templates")); err != nil {
		return err
	}
	components, err := output(ctx, nil, r.kubectl, "kustomize", "config/clusterctl")
	if err != nil {
		return err
	}
	components = managerImage.ReplaceAllLiteral(components, []byte(r.imageName("fromzero")))
	return os.WriteFile(filepath.Join(folder, "infrastructure-components.yaml"), components, 0o644)
}

// checkSeries refuses a version whose series is not in metadata.yaml, since clusterctl would not install it.
func (r *release) checkSeries() error {
	const file = "templates/metadata.yaml"
	semantic, err := version.ParseSemantic(r.version)
	if err != nil {
		return fmt.Errorf("the version must look like v1.2.3: %w", err)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var metadata clusterctlv1.Metadata
	if err := yaml.UnmarshalStrict(content, &metadata); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if metadata.GetReleaseSeriesForVersion(semantic) == nil {
		return fmt.Errorf("add the series %d.%d to %s", semantic.Major(), semantic.Minor(), file)
	}
	return nil
}
