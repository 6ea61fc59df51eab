package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/fromzero-dev/fromzero/hostagent/install/archive"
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

// store makes an entry from what fill writes into a draft of it. Fill returns the digest of its download.
func (f *fetcher) store(e entry, fill func(draft entry) (string, error)) (err error) {
	// There is one draft, so whatever a crash leaves of it goes at the next try.
	draft := entry(path.Join(f.DownloadPath, cacheFolder, "unfinished"))
	discard := func() error { return os.RemoveAll(f.sys.Path(string(draft))) }
	if err := errors.Join(discard(), os.MkdirAll(f.sys.Path(draft.files()), 0o755)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discard()) }()
	digest, err := fill(draft)
	if err != nil {
		return err
	}
	if err := system.WriteFile(f.sys, draft.digestFile(), []byte(digest), 0o644); err != nil {
		return err
	}
	if err := errors.Join(system.Remove(f.sys, e.digestFile()), os.RemoveAll(f.sys.Path(string(e)))); err != nil {
		return err
	}
	return os.Rename(f.sys.Path(string(draft)), f.sys.Path(string(e)))
}

// save writes a download to a file and returns its digest.
func (f *fetcher) save(download io.Reader, to string) (string, error) {
	file, err := os.Create(f.sys.Path(to))
	if err != nil {
		return "", err
	}
	digest, err := digestOf(io.TeeReader(download, file))
	return digest, errors.Join(err, file.Sync(), file.Close())
}

func digestOf(content io.Reader) (string, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(content, archive.MaxBytes+1))
	if size > archive.MaxBytes {
		return "", errTooLarge
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}

var errTooLarge = fmt.Errorf("it is larger than %d GiB", archive.MaxBytes>>30)

// unpack unpacks archives into a folder, each over the last.
func (f *fetcher) unpack(folder string, archives ...string) error {
	target, err := archive.Open(f.sys.Path(folder), archive.Limits{Bytes: archive.MaxBytes, Entries: archive.MaxEntries})
	if err != nil {
		return err
	}
	defer target.Close()
	for _, name := range archives {
		file, err := os.Open(f.sys.Path(name))
		if err != nil {
			return err
		}
		if err := errors.Join(target.Unpack(file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// unpackAndRemove is for archives that were only the way here.
func (f *fetcher) unpackAndRemove(folder string, archives ...string) error {
	err := f.unpack(folder, archives...)
	for _, name := range archives {
		err = errors.Join(err, system.Remove(f.sys, name))
	}
	return err
}

// scratch names a file that is on its way into the entry.
func (e entry) scratch(serial int) string {
	return path.Join(string(e), fmt.Sprint("download-", serial))
}
