package pools

import (
	"context"
	"errors"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

// templateField indexes groups by the Kind/name of each template that they refer to.
const templateField = "template"

// IndexGroups adds the index that UsingTemplate needs.
func IndexGroups(ctx context.Context, indexer client.FieldIndexer) error {
	for _, kind := range nodegroup.Kinds {
		err := indexer.IndexField(ctx, nodegroup.New(kind), templateField, func(object client.Object) []string {
			spec := nodegroup.Of(object).Template.Spec
			infrastructure, bootstrap := spec.InfrastructureRef, spec.Bootstrap.ConfigRef
			return []string{infrastructure.Kind + "/" + infrastructure.Name, bootstrap.Kind + "/" + bootstrap.Name}
		})
		if err != nil {
			return fmt.Errorf("indexing each %s by template: %w", kind, err)
		}
	}
	return nil
}

// UsingTemplate selects the groups that refer to a template.
func UsingTemplate(kind string, template client.ObjectKey) []client.ListOption {
	return []client.ListOption{client.InNamespace(template.Namespace), client.MatchingFields{templateField: kind + "/" + template.Name}}
}

// Groups lists the groups of every kind, without the MachineSets of a MachineDeployment. They share
// memory with the cache.
func Groups(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]*nodegroup.Group, error) {
	var deployments clusterv1.MachineDeploymentList
	var sets clusterv1.MachineSetList
	var machinePools clusterv1.MachinePoolList
	options = append([]client.ListOption{client.UnsafeDisableDeepCopy}, options...)
	err := errors.Join(
		reader.List(ctx, &deployments, options...),
		reader.List(ctx, &sets, options...),
		reader.List(ctx, &machinePools, options...),
	)
	if err != nil {
		return nil, fmt.Errorf("listing node groups: %w", err)
	}
	var groups []*nodegroup.Group
	for i := range deployments.Items {
		groups = append(groups, nodegroup.Of(&deployments.Items[i]))
	}
	for i := range sets.Items {
		if group := nodegroup.Of(&sets.Items[i]); group.Deployment() == "" {
			groups = append(groups, group)
		}
	}
	for i := range machinePools.Items {
		groups = append(groups, nodegroup.Of(&machinePools.Items[i]))
	}
	return groups, nil
}
