package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// kustomize builds a module's kustomization, less the objects of cert-manager,
// whose work the lab's own authority does.
func kustomize(ctx context.Context, moduleDir, kustomization string) ([]client.Object, error) {
	kubectl, err := tools.Kubectl.Path(ctx)
	if err != nil {
		return nil, err
	}
	manifests, _, err := process.Output(exec.CommandContext(ctx, kubectl, "kustomize", filepath.Join(moduleDir, kustomization)))
	if err != nil {
		return nil, err
	}

	var objects []client.Object
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	decoder := json.NewSerializerWithOptions(json.DefaultMetaFactory, Scheme, Scheme, json.SerializerOptions{Yaml: true, Strict: true})
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading %s: %w", kustomization, err)
		}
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
}

// install creates a controller's objects. A process stands in for its Deployment,
// so calls to its webhook Service are sent to that process's address.
func (c *Cluster) install(ctx context.Context, objects []client.Object, webhooks netip.AddrPort) error {
	url := func(path *string) *string { return new("https://" + webhooks.String() + ptr.Deref(path, "")) }
	redirect := func(config *admissionregistrationv1.WebhookClientConfig) {
		*config = admissionregistrationv1.WebhookClientConfig{URL: url(config.Service.Path), CABundle: c.CA}
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *appsv1.Deployment:
			continue
		case *admissionregistrationv1.MutatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *admissionregistrationv1.ValidatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *apiextensionsv1.CustomResourceDefinition:
			if conversion := o.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
				config := conversion.Webhook.ClientConfig
				*config = apiextensionsv1.WebhookClientConfig{URL: url(config.Service.Path), CABundle: c.CA}
			}
		}
		if err := c.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// apply applies manifest files as they are.
func (c *Cluster) apply(ctx context.Context, paths ...string) error {
	args := []string{"apply", "--server-side"}
	for _, path := range paths {
		args = append(args, "--filename", path)
	}
	_, _, err := c.Kubectl(ctx, "", args...)
	return err
}

func (c *Cluster) awaitCRDs(ctx context.Context) error {
	var pending string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		var crds apiextensionsv1.CustomResourceDefinitionList
		if err := c.Client.List(ctx, &crds); err != nil {
			return false, err
		}
		for _, crd := range crds.Items {
			if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
				pending = crd.Name
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for CRD %s to be established: %w", pending, err)
	}
	return nil
}
