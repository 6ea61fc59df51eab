package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

var raceReport = regexp.MustCompile(`(?s)WARNING: DATA RACE\n.*?(?:\n={18}\n|$)`)

// DataRaces returns an error that quotes each report of the race detector in a program's output.
// The lab kills its programs, so their exit status cannot report a race.
func DataRaces(program string, output []byte) error {
	var races []error
	for _, report := range raceReport.FindAll(output, -1) {
		races = append(races, fmt.Errorf("%s: %s", program, report))
	}
	return errors.Join(races...)
}

// dataRaces looks in the logs of all the cluster's programs.
func (c *Cluster) dataRaces() error {
	logs, err := filepath.Glob(c.LogPath("*"))
	failures := []error{err}
	for _, log := range logs {
		output, err := os.ReadFile(log)
		failures = append(failures, err, DataRaces(filepath.Base(log), output))
	}
	return errors.Join(failures...)
}
