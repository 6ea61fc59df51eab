// Package version tells which build a program is.
package version

import (
	"runtime/debug"
	"sync"
)

// release is set by the linker in release builds.
var release string

// String returns the release, or else the module version that the Go toolchain recorded.
func String() string { return find() }

var find = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
})
