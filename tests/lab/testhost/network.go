package testhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
)

const bridge = "lab0"

// Gateway is the tests' own address on the Network: the one for API servers that hosts must reach.
var Gateway = netip.MustParseAddr("10.210.0.1")

// A Network is the bridge that joins hosts to the tests. It lasts as long as the process.
type Network struct {
	ports atomic.Uint32
}

// NewNetwork makes the process's one Network. Call it before starting a lab, since it also
// brings up loopback. It refuses to touch any but a new network namespace with no route out.
func NewNetwork(ctx context.Context) (*Network, error) {
	if err := requireIsolation(); err != nil {
		return nil, fmt.Errorf("test hosts need a network namespace of their own, as make e2e gives them: %w", err)
	}
	for _, args := range [][]string{
		{"link", "set", "lo", "up"},
		// Left to choose, a bridge changes its address as hosts come and go.
		{"link", "add", bridge, "address", port(1).mac(), "type", "bridge"},
		{"address", "add", port(1).address().String(), "dev", bridge},
		{"link", "set", bridge, "up"},
	} {
		if err := ip(ctx, args...); err != nil {
			return nil, err
		}
	}
	// Pods on different hosts reach each other through here.
	return &Network{}, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0)
}

func requireIsolation() error {
	ours, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return err
	}
	parents, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", os.Getppid()))
	if err != nil {
		return err
	}
	if ours == parents {
		return errors.New("this one is shared with the parent process")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("this one has the interface %s", i.Name)
		}
	}
	return nil
}

// addPort gives a new host its place on the bridge.
func (n *Network) addPort(ctx context.Context) (port, error) {
	const first, last = 11, 254
	number := first + n.ports.Add(1) - 1
	if number > last {
		return 0, errors.New("the network has no address left")
	}
	p := port(number)
	return p, ip(ctx, "route", "add", p.podRange().String(), "via", p.address().Addr().String())
}

// A port is a place on the bridge, from which all of a host's addresses follow.
type port uint8

func (p port) name() string { return fmt.Sprint("host", uint8(p)) }

func (p port) mac() string { return net.HardwareAddr{2, 0, 0, 0, 0, byte(p)}.String() }

func (p port) address() netip.Prefix {
	address := Gateway.As4()
	address[3] = byte(p)
	return netip.PrefixFrom(netip.AddrFrom4(address), 24)
}

func (p port) podRange() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(p), 0}), 24)
}

func ip(ctx context.Context, args ...string) error {
	_, _, err := process.Output(exec.CommandContext(ctx, "ip", args...))
	return err
}
