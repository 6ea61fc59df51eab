// Deviceplugin stands in for a device plugin or a DRA driver on a test host. Like the real ones,
// it offers its devices some time after the Node is Ready, and again to each new kubelet.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/fromzero-dev/fromzero/internal/accelerator"
)

const pollInterval = 100 * time.Millisecond

func main() {
	name := flag.String("name", "", "the name of the resource, or of the DRA driver")
	count := flag.Int("count", 1, "how many devices to offer")
	delay := flag.Duration("delay", 0, "how long to wait after kubelet starts")
	flag.Parse()
	serve := (&plugin{resource: *name, count: *count}).serve
	if accelerator.IsDRADriver(corev1.ResourceName(*name)) {
		serve = (&driver{name: *name, count: *count}).serve
	}

	// Polling outlasts the removal of kubelet's whole folder, which a watch would not.
	for range time.Tick(pollInterval) {
		if socket, err := os.Stat(pluginapi.KubeletSocket); err == nil {
			log.Printf("found a new kubelet; offering %d of %s in %s", *count, *name, *delay)
			if err := serveKubelet(socket, *delay, serve); err != nil {
				log.Print(err)
			}
		}
	}
}

// serveKubelet serves one kubelet for as long as its socket is there.
func serveKubelet(socket os.FileInfo, delay time.Duration, serve func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go wait.UntilWithContext(ctx, func(context.Context) {
		// A new socket may well be given the old one's inode, so compare times.
		if now, err := os.Stat(pluginapi.KubeletSocket); err != nil || !now.ModTime().Equal(socket.ModTime()) {
			cancel()
		}
	}, pollInterval)

	select {
	case <-ctx.Done():
		return nil
	case <-time.After(delay):
		return serve(ctx)
	}
}

// listen serves on a socket until the context ends or announce fails.
func listen(ctx context.Context, socket string, server *grpc.Server, announce func() error) error {
	if err := errors.Join(os.RemoveAll(socket), os.MkdirAll(filepath.Dir(socket), 0o755)); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer server.Stop()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	if err := announce(); err != nil {
		return err
	}
	log.Print("registered")
	select {
	case <-ctx.Done():
		return nil
	case err := <-served:
		return err
	}
}
