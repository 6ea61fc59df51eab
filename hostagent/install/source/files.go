package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fromzero-dev/fromzero/hostagent/install/archive"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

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

// unpackAndRemove unpacks temporary archives, and removes them even if that fails.
func (f *fetcher) unpackAndRemove(folder string, archives ...string) error {
	err := f.unpack(folder, archives...)
	for _, name := range archives {
		err = errors.Join(err, system.Remove(f.sys, name))
	}
	return err
}
