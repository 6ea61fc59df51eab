package lab

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Lean trims the CRDs to save the API server's CPU and memory. Validation stays as it is.
//   - Descriptions go.
//   - Versions that are not stored go. Each has a watch cache, which has every write converted.
//   - The status of Cluster API's kinds is owned whole, and not field by field. It has one writer, and
//     its managed fields would be much of each object.
type Lean struct {
	// KeepVersionsOf are the kinds that keep all their versions.
	KeepVersionsOf []string
}

func (l *Lean) trim(crd *apiextensionsv1.CustomResourceDefinition) {
	if !slices.Contains(l.KeepVersionsOf, crd.Spec.Names.Kind) {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return !version.Storage
		})
	}
	for _, version := range crd.Spec.Versions {
		schema := version.Schema.OpenAPIV3Schema
		dropDescriptions(schema)
		if status, ok := schema.Properties["status"]; ok && crd.Spec.Group == clusterv1.GroupVersion.Group {
			status.XMapType = new("atomic")
			schema.Properties["status"] = status
		}
	}
}

func dropDescriptions(schema *apiextensionsv1.JSONSchemaProps) {
	schema.Description = ""
	for name, property := range schema.Properties {
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		dropDescriptions(schema.Items.Schema)
	}
}
