package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// cacheFolder holds all that the agent itself puts in the download path. No repository can have this name,
// so it is never one of the operator's bundles.
const cacheFolder = "_cache"

// Purge removes all that was fetched or unpacked. Bundles that the operator put on the disk stay.
func Purge(sys system.System, downloadPath string) error {
	return os.RemoveAll(sys.Path(path.Join(downloadPath, cacheFolder)))
}

// An entry is a folder of the cache. It is either complete and verified, or absent.
type entry string

func (e entry) files() string      { return path.Join(string(e), "files") }
func (e entry) digestFile() string { return path.Join(string(e), "digest") }

// entryFor names an entry so that people can tell what it is, and two origins never share one.
func (f *fetcher) entryFor(origin string) entry {
	sum := sha256.Sum256([]byte(origin))
	return entry(path.Join(f.DownloadPath, cacheFolder, fmt.Sprintf("%.150s-%x", path.Base(origin), sum[:8])))
}

// has reports whether an entry is there, from a download that the installation would accept today.
func (f *fetcher) has(e entry) bool {
	digest, err := os.ReadFile(f.sys.Path(e.digestFile()))
	return err == nil && f.checkPinned(string(digest)) == nil
}

func (f *fetcher) checkPinned(digest string) error {
	if len(f.Digests) > 0 && !slices.Contains(f.Digests, digest) {
		return fmt.Errorf("its digest %s is not among the installer config's digests", digest)
	}
	return nil
}

// store lets fill write into a staging folder, and renames that to the entry. Fill returns the digest of its download.
func (f *fetcher) store(e entry, fill func(staging entry) (string, error)) (err error) {
	// The staging folder has a fixed name, so the next attempt removes whatever a crash left in it.
	staging := entry(path.Join(f.DownloadPath, cacheFolder, "unfinished"))
	discard := func() error { return os.RemoveAll(f.sys.Path(string(staging))) }
	if err := errors.Join(discard(), os.MkdirAll(f.sys.Path(staging.files()), 0o755)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discard()) }()
	digest, err := fill(staging)
	if err != nil {
		return err
	}
	if err := system.WriteFile(f.sys, staging.digestFile(), []byte(digest), 0o644); err != nil {
		return err
	}
	if err := errors.Join(system.Remove(f.sys, e.digestFile()), os.RemoveAll(f.sys.Path(string(e)))); err != nil {
		return err
	}
	return os.Rename(f.sys.Path(string(staging)), f.sys.Path(string(e)))
}

// tempFile names a download that has yet to be unpacked or moved into the entry's files.
func (e entry) tempFile(serial int) string {
	return path.Join(string(e), fmt.Sprint("download-", serial))
}
