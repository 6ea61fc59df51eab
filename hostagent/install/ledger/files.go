package ledger

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Files are files that the installer wrote. A file is ours only while its content matches a recorded digest: one that
// the operator has edited or replaced is theirs.
type Files struct {
	// Digests holds, by path, each content that we have put there.
	Digests map[string][]string `json:"digests,omitempty"`
	// Folders are those that were made for the files.
	Folders []string `json:"folders,omitempty"`
}

// A Placement is a file as it should be.
type Placement struct {
	Path string
	Mode fs.FileMode
	// From is the file to copy. Without one, the content is Text.
	From, Text string
	// Displace backs up the operator's file at this path until ours is removed. Without it, theirs is kept and ours skipped.
	Displace bool
}

// Owns reports whether the file at a path is one of a set, as we wrote it.
func (l *Ledger) Owns(set *Files, file string) bool {
	if len(set.Digests[file]) == 0 {
		return false
	}
	digest, err := l.digestAt(file)
	return err == nil && slices.Contains(set.Digests[file], digest)
}

// Place records a file in one of the ledger's sets, and then writes it.
func (l *Ledger) Place(set *Files, p Placement) error {
	theirs := system.Exists(l.sys, p.Path) && !l.Owns(set, p.Path)
	if theirs && !p.Displace {
		return nil
	}
	wanted, err := l.digest(p)
	if err != nil {
		return err
	}
	if present, err := l.digestAt(p.Path); err == nil && present == wanted {
		return nil
	}
	if set.Digests == nil {
		set.Digests = map[string][]string{}
	}
	set.Digests[p.Path] = insertSorted(set.Digests[p.Path], wanted)
	for folder := path.Dir(p.Path); !system.Exists(l.sys, folder); folder = path.Dir(folder) {
		set.Folders = insertSorted(set.Folders, folder)
	}
	if err := l.Save(); err != nil {
		return err
	}
	if theirs {
		if err := os.Rename(l.sys.Path(p.Path), l.sys.Path(backupPath(p.Path))); err != nil {
			return err
		}
	}
	return l.write(p)
}

// Remove takes a set's files off the host, and puts back those that they displaced.
func (l *Ledger) Remove(set *Files) error {
	var failures []error
	for file := range set.Digests {
		failures = append(failures, system.Remove(l.sys, tempPath(file)))
		if l.Owns(set, file) {
			failures = append(failures, system.Remove(l.sys, file))
		}
		if !system.Exists(l.sys, file) && system.Exists(l.sys, backupPath(file)) {
			failures = append(failures, os.Rename(l.sys.Path(backupPath(file)), l.sys.Path(file)))
		}
	}
	for _, folder := range slices.Backward(set.Folders) {
		// A folder that has gained someone else's files stays.
		if err := system.Remove(l.sys, folder); !errors.Is(err, syscall.ENOTEMPTY) {
			failures = append(failures, err)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	*set = Files{}
	return l.Save()
}

// write renames a temporary file into place. That has a fixed name, so that Remove finds it after a crash.
func (l *Ledger) write(p Placement) error {
	content, err := l.open(p)
	if err != nil {
		return err
	}
	defer content.Close()
	folder := l.sys.Path(path.Dir(p.Path))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(l.sys.Path(tempPath(p.Path)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(p.Mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), l.sys.Path(p.Path)); err != nil {
		return err
	}
	handle, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

func (l *Ledger) open(p Placement) (io.ReadCloser, error) {
	if p.From == "" {
		return io.NopCloser(strings.NewReader(p.Text)), nil
	}
	return os.Open(l.sys.Path(p.From))
}

func (l *Ledger) digestAt(file string) (string, error) { return l.digest(Placement{From: file}) }

func (l *Ledger) digest(p Placement) (string, error) {
	content, err := l.open(p)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}

func backupPath(file string) string { return hidden(file, ".before-fromzero") }
func tempPath(file string) string   { return hidden(file, ".fromzero-unfinished") }

func hidden(file, suffix string) string { return path.Join(path.Dir(file), "."+path.Base(file)+suffix) }

// insertSorted adds an item to a sorted set.
func insertSorted(set []string, item string) []string {
	if i, found := slices.BinarySearch(set, item); !found {
		return slices.Insert(set, i, item)
	}
	return set
}
