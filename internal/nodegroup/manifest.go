package nodegroup

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// FieldManager is the name under which the reconciler writes groups.
const FieldManager = "fromzero-nodegroup"

// Disown gives up the fields that the reconciler's writes own, so that no server-side apply conflicts
// with them.
func Disown(group *Group) {
	group.ManagedFields = slices.DeleteFunc(group.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == FieldManager
	})
}

// spelling is an annotation's name and place, as someone wrote it.
type spelling struct {
	name       string
	onTemplate bool
}

func (s spelling) in(group *Group) map[string]string {
	if s.onTemplate {
		return group.Template.Annotations
	}
	return group.Annotations
}

// manifest is what someone's file names. An object shows only the sum of all writes; what was applied
// is in kubectl's last-applied annotation and in the managed fields.
type manifest struct {
	annotations sets.Set[spelling]
	replicas    bool
}

func (m manifest) names(s spelling) bool { return m.annotations.Has(s) }

// namesFor returns the manifest's spellings of a key, in no order.
func (m manifest) namesFor(key key) []string {
	var names []string
	for s := range m.annotations {
		if Meant(s.name) == key.name {
			names = append(names, s.name)
		}
	}
	return names
}

// manifests are keyed by who applied them.
type manifests map[string]manifest

func (m manifests) some(test func(manifest) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m)), test)
}

func (m manifests) name(s spelling) bool {
	return m.some(func(applied manifest) bool { return applied.names(s) })
}

func manifestsOf(group *Group) manifests {
	found := manifests{}
	if applied, ok := readManifest(group.Annotations[corev1.LastAppliedConfigAnnotation]); ok {
		found[corev1.LastAppliedConfigAnnotation] = applied
	}
	for _, entry := range group.ManagedFields {
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			found[entry.Manager] = readFields(entry)
		}
	}
	return found
}

// hasOwner reports whether any client wrote the annotation. What admission wrote has no owner.
func hasOwner(group *Group, s spelling) bool {
	return slices.ContainsFunc(group.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return readFields(entry).names(s)
	})
}

// readFields relies on managed fields having the shape of a manifest, with "f:" before each name.
func readFields(entry metav1.ManagedFieldsEntry) manifest {
	if entry.FieldsV1 == nil {
		return manifest{}
	}
	fields, _ := readManifest(strings.ReplaceAll(entry.FieldsV1.GetRawString(), `"f:`, `"`))
	return fields
}

func readManifest(text string) (manifest, bool) {
	type metadata struct {
		Annotations map[string]json.RawMessage `json:"annotations"`
	}
	var object struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Replicas *json.RawMessage `json:"replicas"`
			Template struct {
				Metadata metadata `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	if json.Unmarshal([]byte(text), &object) != nil {
		return manifest{}, false
	}
	read := manifest{annotations: sets.New[spelling](), replicas: object.Spec.Replicas != nil}
	for name := range object.Metadata.Annotations {
		read.annotations.Insert(spelling{name: name})
	}
	for name := range object.Spec.Template.Metadata.Annotations {
		read.annotations.Insert(spelling{name: name, onTemplate: true})
	}
	return read, true
}
