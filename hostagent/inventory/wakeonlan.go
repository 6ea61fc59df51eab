package inventory

import (
	"context"
	"net/netip"
	"regexp"
	"slices"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// wakesOnMagicPacket matches the line of ethtool's that gives the setting, and not the one that gives what is supported.
var wakesOnMagicPacket = regexp.MustCompile(`(?m)^\s*Wake-on: \w*g`)

// WakeOnLAN describes the interface of the default route. A host without ethtool counts as not set to wake.
func WakeOnLAN(ctx context.Context, sys system.System) (wake infrav1.WakeOnLAN) {
	links, _ := sys.Interfaces()
	i := slices.IndexFunc(links, func(link infrav1.NetworkStatus) bool { return link.IsDefault })
	if i < 0 {
		return wake
	}
	for _, address := range slices.Backward(links[i].IPAddrs) {
		if prefix, err := netip.ParsePrefix(address); err == nil && prefix.Addr().Is4() && !prefix.IsSingleIP() {
			wake.Network = prefix.Masked().String()
		}
	}
	if settings, _ := system.Run(ctx, sys, "ethtool", links[i].NetworkInterfaceName); wakesOnMagicPacket.MatchString(settings) {
		wake.MAC = links[i].MACAddr
	}
	return wake
}
