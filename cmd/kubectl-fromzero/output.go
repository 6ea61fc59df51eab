package main

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

var formats = []string{"json", "yaml"}

// format is the value of --output. Empty means text for people.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "string" }

func (f *format) Set(value string) error {
	if !slices.Contains(formats, value) {
		return errors.New("must be json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func render[T any](out io.Writer, f format, value T, asText func(T) string) error {
	var data []byte
	var err error
	switch f {
	case "json":
		data, err = json.MarshalIndent(value, "", "    ")
		data = append(data, '\n')
	case "yaml":
		data, err = yaml.Marshal(value)
	default:
		data = []byte(sanitize(asText(value)))
	}
	if err == nil {
		_, err = out.Write(data)
	}
	return err
}

// sanitize keeps text that a host wrote from moving the terminal's cursor.
func sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
