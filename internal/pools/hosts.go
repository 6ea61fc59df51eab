// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Hosts lists the hosts that machines in a namespace may claim: its own, and the shared ones. They share
// memory with the cache: copy one before changing it.
func Hosts(ctx context.Context, reader client.Reader, namespace string) ([]infrav1.ByoHost, error) {
	var own, shared infrav1.ByoHostList
	if err := reader.List(ctx, &own, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing hosts in %s: %w", namespace, err)
	}
	if err := reader.List(ctx, &shared, client.MatchingLabels{infrav1.SharedLabel: "true"}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing shared hosts: %w", err)
	}
	for i := range shared.Items {
		if shared.Items[i].Namespace != namespace {
			own.Items = append(own.Items, shared.Items[i])
		}
	}
	return own.Items, nil
}
