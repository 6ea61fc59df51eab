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
	// KubeProxyConfig is a KubeProxyConfiguration with what kube-proxy needs on a test host.
	//go:embed kube-proxy.yaml
	KubeProxyConfig string

	//go:embed scripts/images.sh
	imagesScript string
)

// LoadKubeProxyImage gives the host the one image that a kubeadm worker runs.
func (h *Host) LoadKubeProxyImage(ctx context.Context) error {
	return h.loadKubeadmImage(ctx, tools.KubeProxy)
}

// LoadControlPlaneImages gives the host all that `kubeadm init` runs but CoreDNS.
func (h *Host) LoadControlPlaneImages(ctx context.Context) error {
	for _, tool := range []tools.Tool{tools.Etcd, tools.APIServer, tools.ControllerManager, tools.Scheduler, tools.KubeProxy} {
		if err := h.loadKubeadmImage(ctx, tool); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) loadKubeadmImage(ctx context.Context, tool tools.Tool) error {
	path, err := tool.Path(ctx)
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	if err := h.makeImage(ctx, program, "kubeadm_image", ImageRepository, tool.Name()); err != nil {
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
