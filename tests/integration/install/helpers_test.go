package install_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

const keepAnnotation = "helm.sh/resource-policy"

// manifests are objects by Kind/name.
type manifests map[string]*kyaml.RNode

func parse(text string, err error) manifests {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	nodes, err := kio.FromBytes([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	all := manifests{}
	for _, node := range nodes {
		id := node.GetKind() + "/" + node.GetName()
		Expect(all).NotTo(HaveKey(id))
		all[id] = node
	}
	return all
}

func template(args ...string) (string, error) {
	return bare.Helm(ctx, append([]string{"template", "fromzero", chart, "--namespace=byoh-system"}, args...)...)
}

func render(args ...string) manifests {
	GinkgoHelper()
	return parse(template(args...))
}

// decode reads one object as its type, and fails on a field that the type lacks.
func decode[T any](all manifests, id string) *T {
	GinkgoHelper()
	Expect(all).To(HaveKey(id))
	object := new(T)
	Expect(yaml.UnmarshalStrict([]byte(all[id].MustString()), object)).To(Succeed())
	return object
}

// canonical spells each object one way, with no comments, so that equal objects are equal text.
func (all manifests) canonical() map[string]string {
	GinkgoHelper()
	texts := map[string]string{}
	for id, node := range all {
		Expect(node.PipeE(kyaml.ClearAnnotation(keepAnnotation))).To(Succeed())
		Expect(kyaml.ClearEmptyAnnotations(node)).To(Succeed())
		json, err := node.MarshalJSON()
		Expect(err).NotTo(HaveOccurred())
		text, err := yaml.JSONToYAML(json)
		Expect(err).NotTo(HaveOccurred())
		// kustomize may add a blank line to a folded string.
		texts[id] = strings.ReplaceAll(string(text), "\n\n", "\n")
	}
	return texts
}
