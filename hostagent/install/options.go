package install

import "github.com/spf13/pflag"

// DefaultDownloadPath is where earlier BYOH agents keep bundles too.
const DefaultDownloadPath = "/var/lib/byoh/bundles"

// Options are the installer's settings that come from the agent's flags.
type Options struct {
	// DownloadPath holds bundles and downloads, unpacked.
	DownloadPath string
	// UninstallOnRelease removes what was installed at each release. By default it stays for the next claim.
	UninstallOnRelease bool
}

// AddFlags binds the options to the agent's flags.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.DownloadPath, "downloadpath", DefaultDownloadPath,
		"The folder that keeps bundles and downloads. A bundle that is put there beforehand is not pulled.")
	fs.BoolVar(&o.UninstallOnRelease, "uninstall-on-release", false,
		"Remove what the agent installed at each release. Without this it stays, and the next claim starts sooner.")
}
