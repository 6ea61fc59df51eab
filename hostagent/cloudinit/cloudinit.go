// Package cloudinit reads the part of cloud-config that kubeadm's bootstrap data needs: write_files and
// runcmd. The data holds keys and tokens, so no error ever quotes it.
package cloudinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"
)

// MaxSize bounds the data, and the files that it unpacks to all together.
const MaxSize = 16 << 20

var linePattern = regexp.MustCompile(`^(?:[a-zA-Z ]+: )*(line \d+)`)

// Config is what bootstrap data asks for.
type Config struct {
	Files []File
	// Commands each hold a program and its arguments.
	Commands [][]string
	// Skipped names the directives that ask for something else.
	Skipped []string
}

// Host holds the values of the placeholders.
type Host struct {
	Name             string
	DefaultInterface string
}

// Parse reads cloud-config for a host.
func Parse(data []byte, host Host) (Config, error) {
	if len(data) > MaxSize {
		return Config{}, fmt.Errorf("the bootstrap data is over %d MiB", MaxSize>>20)
	}
	var directives map[string]json.RawMessage
	if err := yaml.Unmarshal(data, &directives); err != nil {
		if match := linePattern.FindStringSubmatch(err.Error()); match != nil {
			return Config{}, fmt.Errorf("the bootstrap data is not valid YAML at %s", match[1])
		}
		return Config{}, errors.New("the bootstrap data is not cloud-config")
	}
	var config Config
	for _, name := range slices.Sorted(maps.Keys(directives)) {
		var err error
		switch value := directives[name]; {
		case name == "write_files":
			config.Files, err = parseFiles(value, host)
		case name == "runcmd":
			config.Commands, err = parseCommands(value, host)
		case !slices.Contains([]string{"null", "[]", "{}"}, string(value)):
			config.Skipped = append(config.Skipped, fmt.Sprintf("%.40s", name))
		}
		if err != nil {
			return Config{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return config, nil
}

// parseCommands gives a string to a shell of its own, and runs a list with no shell.
func parseCommands(value json.RawMessage, host Host) ([][]string, error) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil, errors.New("not a list")
	}
	commands := make([][]string, len(items))
	for i, item := range items {
		var script string
		if json.Unmarshal(item, &script) == nil {
			commands[i] = []string{"/bin/bash", "-c", script}
		} else if json.Unmarshal(item, &commands[i]) != nil || len(commands[i]) == 0 {
			return nil, fmt.Errorf("item %d is neither a string nor a list of strings", i+1)
		}
		for j, word := range commands[i] {
			commands[i][j] = host.expandJinja(word)
		}
	}
	return commands, nil
}
