package system

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Linux is the machine that this process runs on.
type Linux struct{}

var _ System = Linux{}

// Path implements System.
func (Linux) Path(path string) string { return path }

// Hostname implements System.
func (Linux) Hostname() (string, error) { return os.Hostname() }

// DiskSize implements System.
func (l Linux) DiskSize(path string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	if errors.Is(err, fs.ErrNotExist) && path != "/" {
		return l.DiskSize(filepath.Dir(path))
	}
	return int64(stat.Blocks) * int64(stat.Bsize), err //nolint:gosec,unconvert // No disk has 2^63 blocks; Bsize's type varies.
}

// Interfaces implements System.
func (Linux) Interfaces() ([]infrav1.NetworkStatus, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	routes, err := proc.NetRoute()
	if err != nil {
		return nil, err
	}
	networks := make([]infrav1.NetworkStatus, 0, len(links))
	for _, link := range links {
		addresses, err := link.Addrs()
		if err != nil {
			return nil, fmt.Errorf("interface %s: %w", link.Name, err)
		}
		network := infrav1.NetworkStatus{
			NetworkInterfaceName: link.Name,
			MACAddr:              link.HardwareAddr.String(),
			Connected:            link.Flags&net.FlagUp != 0,
			IsDefault:            slices.ContainsFunc(routes, func(r procfs.NetRouteLine) bool { return r.Iface == link.Name && r.Mask == 0 }),
		}
		for _, address := range addresses {
			network.IPAddrs = append(network.IPAddrs, address.String())
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// MountPoints implements System.
func (Linux) MountPoints(folder string) ([]string, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(folder))
	if err != nil {
		return nil, err
	}
	points := make([]string, 0, len(mounts))
	for _, mount := range mounts {
		points = append(points, mount.Mountpoint)
	}
	slices.Sort(points)
	slices.Reverse(points)
	return points, nil
}

// Unmount implements System. It is never lazy: a volume that is still in use must not pass for released.
func (Linux) Unmount(mountPoint string) error {
	return unix.Unmount(mountPoint, 0)
}
