package source

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Family is a group of distributions that name their packages alike.
type Family string

// The families that the installer supports.
const (
	Debian Family = "debian"
	RedHat Family = "rhel"
)

// osReleaseField admits only the characters that os-release allows in these fields, none of which is
// special in a path.
var osReleaseField = regexp.MustCompile(`(?m)^(ID|ID_LIKE|VERSION_ID)=["']?([a-z0-9._ -]*)`)

// Platform is a host's distribution and architecture.
type Platform struct {
	// ID and Version are as in /etc/os-release.
	ID, Version string
	// Family is empty for a distribution of neither family.
	Family Family
	// Arch is as Go names it.
	Arch string
}

// ReadPlatform describes the host.
func ReadPlatform(sys system.System) (Platform, error) {
	content, err := os.ReadFile(sys.Path("/etc/os-release"))
	if err != nil {
		return Platform{}, fmt.Errorf("telling the distribution: %w", err)
	}
	fields := map[string]string{}
	for _, match := range osReleaseField.FindAllStringSubmatch(string(content), -1) {
		fields[match[1]] = strings.TrimSpace(match[2])
	}
	platform := Platform{ID: fields["ID"], Version: fields["VERSION_ID"], Arch: runtime.GOARCH}
	for relative := range strings.FieldsSeq(fields["ID"] + " " + fields["ID_LIKE"]) {
		switch relative {
		case "debian", "ubuntu":
			platform.Family = Debian
		case "rhel", "centos", "fedora":
			platform.Family = RedHat
		}
	}
	return platform, nil
}

// bundleNames returns each <os> that a bundle for this platform may be published under, the most exact
// first. Earlier providers spelt Ubuntu's version, and arm64, in two ways each.
func (p Platform) bundleNames() []string {
	major, _, _ := strings.Cut(p.Version, ".")
	systems := []string{p.ID + "_" + p.Version, p.ID + "_" + major, "linux"}
	if p.ID == "ubuntu" {
		systems = []string{p.ID + "_" + p.Version + ".1", p.ID + "_" + p.Version, "linux"}
	}
	architectures := []string{"x86-64"}
	if p.Arch == "arm64" {
		architectures = []string{"aarch64", "arm64"}
	}
	var names []string
	for _, name := range slices.Compact(systems) {
		for _, architecture := range architectures {
			names = append(names, name+"_"+architecture)
		}
	}
	return names
}
