package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// The running lab holds a lock on this file. Unlike a PID file, a lock cannot
// go stale and have us signal an unrelated process: the kernel says who holds it.
const lockPath = dir + "/lock"

// acquire takes the lock until the file is closed.
func acquire() (*os.File, error) {
	file, err := os.Create(lockPath)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		return nil, errors.Join(fmt.Errorf("another lab holds %s: %w", lockPath, err), file.Close())
	}
	return file, nil
}

// holder returns the running lab's process ID, or 0 if there is none.
func holder() (int, error) {
	lock, err := readLock(syscall.F_GETLK)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return int(lock.Pid), err
}

func awaitRelease() error {
	_, err := readLock(syscall.F_SETLKW)
	return err
}

func readLock(command int) (syscall.Flock_t, error) {
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	file, err := os.Open(lockPath)
	if err != nil {
		return lock, err
	}
	defer file.Close()
	err = syscall.FcntlFlock(file.Fd(), command, &lock)
	return lock, err
}
