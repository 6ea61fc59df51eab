// Deviceplugin stands in for NVIDIA's device plugin on a test host. Like the real one,
// it offers its GPUs some time after the Node is Ready, and again to each new kubelet.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

const pollInterval = 100 * time.Millisecond

func main() {
	gpus := flag.Int("gpus", 1, "how many GPUs to offer")
	delay := flag.Duration("delay", 0, "how long to wait after kubelet starts")
	flag.Parse()

	// Polling outlasts the removal of kubelet's whole folder, which a watch would not.
	for range time.Tick(pollInterval) {
		if socket, err := os.Stat(pluginapi.KubeletSocket); err == nil {
			log.Printf("found a new kubelet; offering %d GPUs in %s", *gpus, *delay)
			if err := attend(socket, *gpus, *delay); err != nil {
				log.Print(err)
			}
		}
	}
}

// attend serves one kubelet for as long as its socket is there.
func attend(socket os.FileInfo, gpus int, delay time.Duration) error {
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
		return (&plugin{gpus: gpus}).serve(ctx)
	}
}
