package system

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile replaces a file in one step, with its final mode from the start, and makes its folders.
func WriteFile(sys System, path string, content []byte, mode fs.FileMode) error {
	path = sys.Path(path)
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	// Not renameio.WriteFile, which would keep the mode of a file that is there.
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(mode), renameio.WithTempDir(folder))
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err := errors.Join(err, file.Cleanup()); err != nil {
		return err
	}
	// The rename must outlast a power cut, or a journal could be lost after the changes that it records.
	handle, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// Remove removes a file or an empty folder, if it is there.
func Remove(sys System, path string) error {
	if err := os.Remove(sys.Path(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Exists reports whether there is anything at a path, a dangling link included.
func Exists(sys System, path string) bool {
	_, err := os.Lstat(sys.Path(path))
	return !errors.Is(err, fs.ErrNotExist)
}
