package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const kubeletFolder = "/var/lib/kubelet"

// inMemory matches the volumes that kubelet fills itself, which nearly every pod has.
var inMemory = regexp.MustCompile(`/volumes/kubernetes\.io~(projected|secret|configmap|downward-api|empty-dir)/`)

// volumes are the mount points of pods' storage, the deepest first.
type volumes []string

func volumeMounts(sys system.System, record *journal.Journal) (found volumes, err error) {
	i := slices.IndexFunc(record.Trees, func(tree journal.Tree) bool { return tree.Path == kubeletFolder })
	if i < 0 {
		return nil, nil
	}
	err = walkNewPaths(sys, record.Trees[i], func(path string) error {
		mounts, err := sys.MountPoints(path)
		found = append(found, slices.DeleteFunc(mounts, inMemory.MatchString)...)
		return err
	})
	// A pod's own mounts are made from those under plugins, which sorts before pods.
	slices.Sort(found)
	slices.Reverse(found)
	return found, err
}

func (v volumes) usedBy(p pod) bool {
	return slices.ContainsFunc(v, func(mount string) bool { return strings.Contains(mount, "/"+p.GetMetadata().GetUid()) })
}

// unmount fails only for a volume that hangs, which may yet recover if the network stays. One that is busy is tried
// again once every pod has gone.
func (v volumes) unmount(ctx context.Context, sys system.System) error {
	if err := v.detachLoopDevices(ctx, sys); err != nil {
		return err
	}
	for _, mount := range v {
		if err := sys.Unmount(mount); errors.Is(err, system.ErrUnmountHangs) {
			return fmt.Errorf("%s: %w", mount, err)
		}
	}
	return nil
}

// detachLoopDevices undoes kubelet's lock on each raw block volume, which is a loop device over its mount point.
func (v volumes) detachLoopDevices(ctx context.Context, sys system.System) error {
	files, _ := filepath.Glob(sys.Path("/sys/block/loop*/loop/backing_file"))
	for _, file := range files {
		if backing, _ := os.ReadFile(file); slices.Contains(v, strings.TrimSpace(string(backing))) {
			if _, err := system.Run(ctx, sys, "losetup", "--detach", "/dev/"+filepath.Base(filepath.Dir(filepath.Dir(file)))); err != nil {
				return err
			}
		}
	}
	return nil
}
