// Package statefile keeps the agent's records on the host's disk, as JSON with a "version" of its format.
package statefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Load returns the record in a file, or nil if there is no such file.
func Load[T any](sys system.System, file string, version int) (*T, error) {
	content, err := os.ReadFile(sys.Path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var format struct {
		Version int `json:"version"`
	}
	// The version is read by itself, so that a later format is not called damage.
	formatErr := json.Unmarshal(content, &format)
	if formatErr == nil && format.Version != version {
		return nil, fmt.Errorf("%s has format %d and this agent reads %d; run the agent that wrote it, or a later one", file, format.Version, version)
	}
	var record T
	if err := cmp.Or(formatErr, json.Unmarshal(content, &record)); err != nil {
		return nil, fmt.Errorf("%s is damaged; clean the host by hand and then remove it: %w", file, err)
	}
	return &record, nil
}

// Save replaces the record in a file, which only root may read.
func Save[T any](sys system.System, file string, record *T) error {
	content, err := json.MarshalIndent(record, "", "  ")
	if err == nil {
		err = system.WriteFile(sys, file, content, 0o600)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", file, err)
	}
	return nil
}
