package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Where bundles, and the packages and archives in them, keep what we take.
var (
	programFolders = []string{"bin", "containerd/bin", "containerd/sbin", "usr/bin", "usr/sbin", "usr/local/bin", "usr/local/sbin"}
	pluginFolders  = []string{"cni/bin", "opt/cni/bin"}
)

// Contents are the files that a source offers. Each value is a path under the download path.
type Contents struct {
	// Origin names the source, for messages.
	Origin string
	// Programs and CNIPlugins are by name.
	Programs, CNIPlugins map[string]string
	// Settings are the files of a bundle's conf.tar, by their path on a host.
	Settings map[string]string
}

func newContents(origin string) *Contents {
	return &Contents{Origin: origin, Programs: map[string]string{}, CNIPlugins: map[string]string{}, Settings: map[string]string{}}
}

// addPrograms takes programs and nothing else. The units, and the network configuration that comes
// with containerd's archive, would compete with the agent's and the cluster's.
func (c *Contents) addPrograms(sys system.System, tree string) error {
	return errors.Join(collect(sys, c.Programs, tree, programFolders), collect(sys, c.CNIPlugins, tree, pluginFolders))
}

func collect(sys system.System, into map[string]string, tree string, folders []string) error {
	for _, folder := range folders {
		files, err := os.ReadDir(sys.Path(path.Join(tree, folder)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, file := range files {
			if name := file.Name(); file.Type().IsRegular() && !isHiddenOrDoc(name) {
				into[name] = path.Join(tree, folder, name)
			}
		}
	}
	return nil
}

func isHiddenOrDoc(name string) bool {
	return strings.HasPrefix(name, ".") || name == "LICENSE" || name == "README.md"
}

func (c *Contents) addSettings(sys system.System, tree string) error {
	return fs.WalkDir(os.DirFS(sys.Path(tree)), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			c.Settings["/"+name] = path.Join(tree, name)
		}
		return err
	})
}
