package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// kustomize builds a module's kustomization, less the objects of cert-manager,
// whose work the lab's own authority does.
func kustomize(ctx context.Context, moduleDir, kustomization string) ([]client.Object, error) {
	build := runKustomize
	if strings.Contains(filepath.Base(moduleDir), "@v") {
		build = runKustomizeOnce
	}
	documents, err := build(ctx, moduleDir, kustomization)
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", kustomization, err)
	}

	var objects []client.Object
	decoder := serializer.NewCodecFactory(Scheme, serializer.EnableStrict).UniversalDeserializer()
	for _, document := range documents {
		decoded, kind, err := decoder.Decode(document, nil, nil)
		if kind != nil && kind.Group == "cert-manager.io" {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("decoding %s: %w", kustomization, err)
		}
		object, ok := decoded.(client.Object)
		if !ok {
			return nil, fmt.Errorf("%s holds a %s, which cannot be created", kustomization, kind.Kind)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func runKustomize(ctx context.Context, moduleDir, kustomization string) ([]json.RawMessage, error) {
	kubectl, err := tools.Kubectl.Path(ctx)
	if err != nil {
		return nil, err
	}
	manifests, _, err := process.Output(exec.CommandContext(ctx, kubectl, "kustomize", filepath.Join(moduleDir, kustomization)))
	if err != nil {
		return nil, err
	}
	return jsonDocuments(manifests)
}

// runKustomizeOnce keeps its result beside the tools. It is for a module at a version, which never
// changes: Cluster API's megabyte of YAML would otherwise be a fifth of each lab's start.
func runKustomizeOnce(ctx context.Context, moduleDir, kustomization string) ([]json.RawMessage, error) {
	cache, err := tools.Cache(ctx)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(cache, "kustomized", filepath.Base(moduleDir), kustomization+".json")
	var documents []json.RawMessage
	// A file that another lab is still writing does not parse.
	if kept, err := os.ReadFile(path); err == nil && json.Unmarshal(kept, &documents) == nil {
		return documents, nil
	}
	if documents, err = runKustomize(ctx, moduleDir, kustomization); err != nil {
		return nil, err
	}
	kept, err := json.Marshal(documents)
	if err != nil {
		return nil, err
	}
	return documents, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, kept, 0o644))
}

// jsonDocuments converts each YAML document that is not empty.
func jsonDocuments(manifests string) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document, err = yaml.YAMLToJSONStrict(document); err != nil {
			return nil, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
}
