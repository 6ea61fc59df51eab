package system

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	criv1 "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// A RuntimeDialer is a System that offers the whole of CRI.
type RuntimeDialer interface {
	// WithRuntime connects to an endpoint for as long as use runs.
	WithRuntime(endpoint string, use func(criv1.RuntimeServiceClient) error) error
}

// WithRuntime calls use if the system is a RuntimeDialer. One that is not runs no containers.
func WithRuntime(sys System, endpoint string, use func(criv1.RuntimeServiceClient) error) error {
	if dialer, ok := sys.(RuntimeDialer); ok {
		return dialer.WithRuntime(endpoint, use)
	}
	return nil
}

// WithRuntime implements RuntimeDialer.
func (Linux) WithRuntime(endpoint string, use func(criv1.RuntimeServiceClient) error) error {
	connection, err := grpc.NewClient(endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	return errors.Join(use(criv1.NewRuntimeServiceClient(connection)), connection.Close())
}

// CheckRuntime implements System.
func (l Linux) CheckRuntime(ctx context.Context, endpoint string) error {
	return l.WithRuntime(endpoint, func(runtime criv1.RuntimeServiceClient) error {
		_, err := runtime.Version(ctx, &criv1.VersionRequest{})
		return err
	})
}

// RemovePods implements System.
func (l Linux) RemovePods(ctx context.Context, endpoint string) error {
	return l.WithRuntime(endpoint, func(runtime criv1.RuntimeServiceClient) error {
		pods, err := runtime.ListPodSandbox(ctx, &criv1.ListPodSandboxRequest{})
		var failures []error
		for _, pod := range pods.GetItems() {
			_, err := runtime.StopPodSandbox(ctx, &criv1.StopPodSandboxRequest{PodSandboxId: pod.GetId()})
			if err == nil {
				_, err = runtime.RemovePodSandbox(ctx, &criv1.RemovePodSandboxRequest{PodSandboxId: pod.GetId()})
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("pod %s/%s: %w", pod.GetMetadata().GetNamespace(), pod.GetMetadata().GetName(), err))
			}
		}
		return errors.Join(append(failures, err)...)
	})
}
