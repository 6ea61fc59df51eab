package release

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// pruneTrees removes from each tree what was not there before the claim.
func pruneTrees(_ context.Context, sys system.System, record *journal.Journal) error {
	for _, tree := range record.Trees {
		kept := sets.New(tree.Entries...)
		err := tree.Walk(sys, func(path, relative string) (bool, error) {
			if kept.Has(relative) {
				return true, nil
			}
			return false, removeUnmounted(sys, path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// removeUnmounted deletes a path only once nothing is mounted at or below it: a pod's volume would be
// deleted with it.
func removeUnmounted(sys system.System, path string) error {
	mounts, err := sys.MountPoints(path)
	if err != nil {
		return err
	}
	// One unmount may take others with it, so what counts is what is left.
	var failures []error
	for _, mount := range mounts {
		if err := sys.Unmount(mount); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", mount, err))
		}
	}
	if mounts, err = sys.MountPoints(path); err != nil {
		return err
	}
	if len(mounts) > 0 {
		return errors.Join(append([]error{fmt.Errorf("%s is still mounted", mounts[0])}, failures...)...)
	}
	return os.RemoveAll(path)
}
