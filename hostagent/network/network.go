// Package network removes what a Node's pods leave in the host's network: the interfaces of its CNI
// plugin, the rules of kube-proxy, and a virtual IP. It removes only what is new since the claim and has
// a name that such programs give, so an operator's own changes stay.
package network

import (
	"context"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

var clusterLink = regexp.MustCompile(`^(cni\d+|cbr0|flannel[.-].*|cali[0-9a-f]{11}|.*\.cali(co)?|cilium_.*|lxc(_health|[0-9a-f]{12})|` +
	`kube-(ipvs0|bridge|dummy-if)|weave|nodelocaldns|antrea-.*)$`)

// Record notes the network as it is. The endpoint is the control plane's host, if there is one.
func Record(ctx context.Context, sys system.System, endpoint string) (journal.Network, error) {
	var before journal.Network
	if address, err := netip.ParseAddr(endpoint); err == nil {
		before.VirtualIP = address.String()
	}
	links, err := sys.Interfaces()
	if err != nil {
		return before, err
	}
	for _, link := range links {
		before.Links = append(before.Links, link.NetworkInterfaceName)
		if slices.ContainsFunc(link.IPAddrs, isAddress(before.VirtualIP)) {
			before.VirtualIP = "" // It is the host's own.
		}
	}
	for _, program := range iptablesPrograms(sys) {
		for _, table := range saveTables(ctx, sys, program) {
			before.Chains = append(before.Chains, table.clusterChains()...)
		}
	}
	return before, nil
}

// Restore undoes what has come since Record.
func Restore(ctx context.Context, sys system.System, before journal.Network) error {
	return errors.Join(restoreLinks(ctx, sys, before), restoreIptables(ctx, sys, before), restoreNftables(ctx, sys))
}

func restoreLinks(ctx context.Context, sys system.System, before journal.Network) error {
	links, err := sys.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		name := link.NetworkInterfaceName
		if clusterLink.MatchString(name) && !slices.Contains(before.Links, name) {
			if _, err := system.Run(ctx, sys, "ip", "link", "delete", "dev", name); err != nil {
				return err
			}
		} else if i := slices.IndexFunc(link.IPAddrs, isAddress(before.VirtualIP)); i >= 0 {
			if _, err := system.Run(ctx, sys, "ip", "address", "delete", link.IPAddrs[i], "dev", name); err != nil {
				return err
			}
		}
	}
	return nil
}

// restoreNftables removes the tables of kube-proxy's nftables mode, which are its alone.
func restoreNftables(ctx context.Context, sys system.System) error {
	// A host that cannot list tables has none.
	tables, _ := system.Run(ctx, sys, "nft", "list", "tables")
	for line := range strings.Lines(tables) {
		if words := strings.Fields(line); len(words) == 3 && words[2] == "kube-proxy" {
			if _, err := system.Run(ctx, sys, "nft", "delete", "table", words[1], words[2]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isAddress(address string) func(cidr string) bool {
	return func(cidr string) bool { return address != "" && strings.HasPrefix(cidr, address+"/") }
}
