package testhost

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

const (
	// ImageRepository begins the name of every image on a host. Nothing can be pulled from it.
	ImageRepository = "lab.invalid"
	// Image is on every host. It is busybox, and by default waits to be stopped.
	Image = ImageRepository + "/busybox:1"
)

var (
	// kubeProxyConfig is a KubeProxyConfiguration with what kube-proxy needs on a test host.
	//go:embed kube-proxy.yaml
	kubeProxyConfig string

	//go:embed scripts/images.sh
	imagesScript string
)

// ComponentConfigs returns kubelet's and kube-proxy's configurations, as YAML documents to append to kubeadm's.
func ComponentConfigs() string { return "\n---\n" + KubeletConfig + "---\n" + kubeProxyConfig }

// etcdTag is the one that kubeadm of Version asks for. A cluster of PreviousVersion must name it.
const etcdTag = "3.6.5-0"

// LoadKubeProxyImage gives the host the one image that a kubeadm worker runs.
func (h *Host) LoadKubeProxyImage(ctx context.Context, version string) error {
	return h.loadKubeadmImage(ctx, tools.KubeProxy, version, version)
}

// LoadControlPlaneImages gives the host all that `kubeadm init` runs but CoreDNS.
func (h *Host) LoadControlPlaneImages(ctx context.Context, version string) error {
	for _, tool := range []tools.Tool{tools.APIServer, tools.ControllerManager, tools.Scheduler, tools.KubeProxy} {
		if err := h.loadKubeadmImage(ctx, tool, version, version); err != nil {
			return err
		}
	}
	return h.loadKubeadmImage(ctx, tools.Etcd, version, etcdTag)
}

// LoadKeepalivedImage gives a quick host the image keepalived:1, which also has socat and a shell.
func (h *Host) LoadKeepalivedImage(ctx context.Context) error {
	return h.makeImage(ctx, nil, "keepalived_image", ImageRepository+"/keepalived:1")
}

func (h *Host) loadKubeadmImage(ctx context.Context, tool tools.Tool, version, tag string) error {
	path, err := program(ctx, tool, version)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := h.makeImage(ctx, file, "kubeadm_image", tool.Name(), ImageRepository+"/"+tool.Name()+":"+tag); err != nil {
		return fmt.Errorf("making the image of %s: %w", tool.Name(), err)
	}
	return nil
}

// makeImage calls a function of images.sh.
func (h *Host) makeImage(ctx context.Context, stdin io.Reader, call ...string) error {
	const script = "/run/images.sh"
	if err := h.WriteFile(ctx, script, []byte(imagesScript), 0o700); err != nil {
		return err
	}
	_, err := h.exec(ctx, stdin, append([]string{"bash", script}, call...)...)
	return err
}
