// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Hosts lists the hosts that machines in a namespace may claim. They share memory with the cache:
// copy one before changing it.
func Hosts(ctx context.Context, reader client.Reader, namespace string) ([]infrav1.ByoHost, error) {
	var hosts infrav1.ByoHostList
	if err := reader.List(ctx, &hosts, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing hosts in %s: %w", namespace, err)
	}
	return hosts.Items, nil
}
