// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

var sharedHosts, _ = labels.SelectorFromSet(labels.Set{infrav1.SharedLabel: "true"}).Requirements()

// Hosts lists the hosts that machines in a namespace may claim: its own, and the shared ones. They share
// memory with the cache: copy one before changing it.
func Hosts(ctx context.Context, reader client.Reader, namespace string) ([]infrav1.ByoHost, error) {
	return hostsMatching(ctx, reader, namespace, labels.Everything())
}

func hostsMatching(ctx context.Context, reader client.Reader, namespace string, selector labels.Selector) ([]infrav1.ByoHost, error) {
	var own, shared infrav1.ByoHostList
	err := reader.List(ctx, &own, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing hosts in %s: %w", namespace, err)
	}
	err = reader.List(ctx, &shared, client.MatchingLabelsSelector{Selector: selector.Add(sharedHosts...)}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing shared hosts: %w", err)
	}
	for i := range shared.Items {
		if shared.Items[i].Namespace != namespace {
			own.Items = append(own.Items, shared.Items[i])
		}
	}
	return own.Items, nil
}
