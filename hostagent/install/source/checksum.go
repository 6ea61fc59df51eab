package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
)

const maxChecksumBytes = 64 << 10

// checksumLine is a line of sha256sum's output, or a digest alone. runc wraps its lines in a signature.
var checksumLine = regexp.MustCompile(`(?m)^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?[ \t\r]*$`)

// checksum returns the digest that is published for an artifact.
func (f *fetcher) checksum(ctx context.Context, a artifact) (string, error) {
	body, err := f.open(ctx, a.checksumURL)
	if err != nil {
		return "", err
	}
	defer body.Close()
	return readChecksum(body, path.Base(a.url))
}

func readChecksum(checksums io.Reader, name string) (string, error) {
	text, err := io.ReadAll(io.LimitReader(checksums, maxChecksumBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > maxChecksumBytes {
		return "", fmt.Errorf("that is larger than %d KiB", maxChecksumBytes>>10)
	}
	for _, line := range checksumLine.FindAllStringSubmatch(string(text), -1) {
		if digest, file := line[1], line[2]; file == "" || path.Base(file) == name {
			return "sha256:" + digest, nil
		}
	}
	return "", errors.New("that holds no SHA-256 digest for it")
}
