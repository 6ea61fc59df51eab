// Package cloudinit reads the part of cloud-config that kubeadm's bootstrap data needs: write_files and
// runcmd. The data holds keys and tokens, so no error ever quotes it.
package cloudinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	// MaxSize bounds the data, and the files that it unpacks to all together.
	MaxSize = 16 << 20
	// maxItems bounds the files, and the commands: each takes a write to the disk.
	maxItems = 1000
)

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
	directives, err := readDirectives(data)
	if err != nil {
		return Config{}, err
	}
	var config Config
	for _, name := range slices.Sorted(maps.Keys(directives)) {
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
	if len(items) > maxItems {
		return nil, fmt.Errorf("more than %d commands", maxItems)
	}
	commands := make([][]string, len(items))
	for i, item := range items {
		var script string
		if json.Unmarshal(item, &script) == nil {
			commands[i] = []string{"/bin/bash", "-c", script}
		} else if json.Unmarshal(item, &commands[i]) != nil || len(commands[i]) == 0 || commands[i][0] == "" {
			return nil, fmt.Errorf("item %d is neither a string nor a list of a program and its arguments", i+1)
		}
		for j, word := range commands[i] {
			commands[i][j] = host.expandJinja(word)
		}
	}
	return commands, nil
}
