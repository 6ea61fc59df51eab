package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

// plugin offers devices that are only names.
type plugin struct {
	pluginapi.UnimplementedDevicePluginServer

	resource string
	count    int
}

func (p *plugin) serve(ctx context.Context) error {
	server, endpoint := grpc.NewServer(), strings.ReplaceAll(p.resource, "/", "-")+".sock"
	pluginapi.RegisterDevicePluginServer(server, p)
	return listen(ctx, filepath.Join(pluginapi.DevicePluginPath, endpoint), server, func() error { return p.register(ctx, endpoint) })
}

func (p *plugin) register(ctx context.Context, endpoint string) error {
	kubelet, err := grpc.NewClient("unix://"+pluginapi.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer kubelet.Close()
	request := &pluginapi.RegisterRequest{Version: pluginapi.Version, Endpoint: endpoint, ResourceName: p.resource}
	_, err = pluginapi.NewRegistrationClient(kubelet).Register(ctx, request, grpc.WaitForReady(true))
	return err
}

func (*plugin) GetDevicePluginOptions(context.Context, *pluginapi.Empty) (*pluginapi.DevicePluginOptions, error) {
	return &pluginapi.DevicePluginOptions{}, nil
}

func (p *plugin) ListAndWatch(_ *pluginapi.Empty, stream pluginapi.DevicePlugin_ListAndWatchServer) error {
	var list pluginapi.ListAndWatchResponse
	for i := range p.count {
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
