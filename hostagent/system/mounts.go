package system

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const unmountTimeout = 10 * time.Second

// ErrUnmountHangs says that an unmount has not returned yet.
var ErrUnmountHangs = errors.New("its unmount does not end; its server or disk may be gone")

// unmounting holds the mount points whose unmount has not returned. Such a one has left the mount table, and yet the
// kernel may still write to its volume.
var unmounting = struct {
	sync.Mutex

	points map[string]bool
}{points: map[string]bool{}}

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
	unmounting.Lock()
	defer unmounting.Unlock()
	for point := range unmounting.points {
		if strings.HasPrefix(point+"/", folder+"/") {
			points = append(points, point)
		}
	}
	slices.Sort(points)
	slices.Reverse(points)
	return points, nil
}

// Unmount implements System. It is never lazy or forced: a volume that is still in use, or has data that it has not
// written, must not pass for released.
func (Linux) Unmount(mountPoint string) error {
	unmounting.Lock()
	begun := unmounting.points[mountPoint]
	unmounting.points[mountPoint] = true
	unmounting.Unlock()
	if begun {
		return ErrUnmountHangs
	}
	result := make(chan error, 1)
	go func() {
		err := unix.Unmount(mountPoint, unix.UMOUNT_NOFOLLOW)
		unmounting.Lock()
		defer unmounting.Unlock()
		delete(unmounting.points, mountPoint)
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(unmountTimeout):
		return ErrUnmountHangs
	}
}
