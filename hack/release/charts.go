package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func (r *release) writeCharts(ctx context.Context) error {
	charts := filepath.Join(r.scratch, "charts")
	if err := os.CopyFS(charts, os.DirFS("charts")); err != nil {
		return err
	}
	entries, err := os.ReadDir(charts)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		chart := filepath.Join(charts, entry.Name())
		if err := yaml.UpdateFile(yaml.FilterFunc(r.moveImage), filepath.Join(chart, "values.yaml")); err != nil {
			return fmt.Errorf("the values of charts/%s: %w", entry.Name(), err)
		}
		_, err := output(ctx, nil, r.helm, "package", chart, "--destination", r.dist,
			"--version", strings.TrimPrefix(r.version, "v"), "--app-version", r.version)
		if err != nil {
			return err
		}
	}
	return nil
}

// moveImage points a chart's values at the release's registry, and keeps their comments.
func (r *release) moveImage(values *yaml.RNode) (*yaml.RNode, error) {
	repository, err := values.GetString("image.repository")
	if err != nil {
		return nil, err
	}
	return values, values.SetMapField(yaml.NewScalarRNode(r.registry+"/"+path.Base(repository)), "image", "repository")
}
