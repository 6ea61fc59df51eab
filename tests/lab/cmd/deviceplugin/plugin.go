package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

const endpoint = "stand-in-gpu.sock"

// plugin offers GPUs that are only names.
type plugin struct {
	pluginapi.UnimplementedDevicePluginServer

	gpus int
}

// serve registers with kubelet and answers it until the context ends.
func (p *plugin) serve(ctx context.Context) error {
	socket := filepath.Join(pluginapi.DevicePluginPath, endpoint)
	if err := os.RemoveAll(socket); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	defer server.Stop()
	pluginapi.RegisterDevicePluginServer(server, p)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	if err := register(ctx); err != nil {
		return fmt.Errorf("registering with kubelet: %w", err)
	}
	log.Print("registered")
	select {
	case <-ctx.Done():
		return nil
	case err := <-served:
		return err
	}
}

func register(ctx context.Context) error {
	kubelet, err := grpc.NewClient("unix://"+pluginapi.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer kubelet.Close()
	request := &pluginapi.RegisterRequest{Version: pluginapi.Version, Endpoint: endpoint, ResourceName: "nvidia.com/gpu"}
	_, err = pluginapi.NewRegistrationClient(kubelet).Register(ctx, request, grpc.WaitForReady(true))
	return err
}

func (*plugin) GetDevicePluginOptions(context.Context, *pluginapi.Empty) (*pluginapi.DevicePluginOptions, error) {
	return &pluginapi.DevicePluginOptions{}, nil
}

func (p *plugin) ListAndWatch(_ *pluginapi.Empty, stream pluginapi.DevicePlugin_ListAndWatchServer) error {
	var list pluginapi.ListAndWatchResponse
	for i := range p.gpus {
		list.Devices = append(list.Devices, &pluginapi.Device{ID: fmt.Sprint("gpu-", i), Health: pluginapi.Healthy})
	}
	if err := stream.Send(&list); err != nil {
		return err
	}
	<-stream.Context().Done() // Kubelet withdraws the devices when the stream ends.
	return nil
}

func (*plugin) Allocate(_ context.Context, request *pluginapi.AllocateRequest) (*pluginapi.AllocateResponse, error) {
	var response pluginapi.AllocateResponse
	for _, container := range request.GetContainerRequests() {
		response.ContainerResponses = append(response.ContainerResponses, &pluginapi.ContainerAllocateResponse{
			Envs: map[string]string{"NVIDIA_VISIBLE_DEVICES": strings.Join(container.GetDevicesIds(), ",")},
		})
	}
	return &response, nil
}
