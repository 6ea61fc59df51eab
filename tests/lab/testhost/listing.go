package testhost

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// listingScript prints one line for each thing that a claim could leave behind. /run and /tmp do not
// outlast a boot, and the runtime's store and the system's own logs always change.
const listingScript = `
find / -xdev \( -path /run -o -path /tmp -o -path /var/lib/containerd -o -path /var/log/journal -o -path /var/log/wtmp \
	-o -path '/var/tmp/systemd-private-*' \) -prune -o \
	\( -type f -printf 'file %p %m %U %s\n' \) -o -printf 'file %p %y %m %l\n'
find /etc -xdev -type f -exec sha256sum {} + | sed 's/^/sum /'
systemctl list-units --state=active,activating,failed --type=service,slice,scope --plain --no-legend | awk '{print "unit", $1, $3}'
systemctl list-unit-files --state=enabled --no-legend | awk '{print "enabled", $1}'
awk '{print "mount", $2}' /proc/1/mounts
ip -o link | awk -F '[ :@]+' '{print "link", $2}'
ip -o -4 address | awk '{print "address", $2, $4}'
nft list tables | grep -Ev ' (filter|nat|mangle|raw)$' | sed 's/^/nft /'
for save in iptables-save ip6tables-save; do $save | grep -E '^(-A|:[^ ]* -)' | sed 's/^/rule /; s/ \[[0-9:]*\]$//'; done
ctr -n k8s.io containers list -q | sed 's/^/container /'
`

// keptAfterRelease is the list in docs/hosts.md of what a release does not undo.
var keptAfterRelease = regexp.MustCompile(`^(file /var/lib/byoh( |/)|mount /run/netns$)`)

// Listing returns the host's files, units, mounts, interfaces, firewall rules and containers, a line each,
// less what a release is documented to keep. Two listings of a clean host are equal.
func (h *Host) Listing(ctx context.Context) ([]string, error) {
	output, err := h.Exec(ctx, "sh", "-c", listingScript)
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(output), "\n"), keptAfterRelease.MatchString)
	slices.Sort(lines)
	return lines, err
}
