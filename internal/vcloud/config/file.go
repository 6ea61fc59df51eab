package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"
)

const maxFileSize = 64 << 10

var dialect = ini.LoadOptions{
	Insensitive: true,
	// A token may hold # or ; and end in a backslash.
	SpaceBeforeInlineComment: true,
	IgnoreContinuation:       true,
	// Keeps every value of a repeated key, so that a conflict can be refused.
	AllowShadows: true,
}

// The parser ends a line only at a line feed.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readFile returns the settings in a file's [vCloud] section.
func readFile(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	file, err := ini.LoadSources(dialect, text)
	if err != nil {
		return nil, syntaxError(text)
	}
	section, err := file.GetSection("vcloud")
	if err != nil {
		return nil, errors.New("no [vCloud] section")
	}
	values := map[string]string{}
	for _, name := range names {
		given := slices.Compact(section.Key(strings.ToLower(name)).ValueWithShadows())
		if len(given) > 1 {
			return nil, fmt.Errorf("%s is set to more than one value", name)
		}
		values[name] = strings.TrimSpace(strings.Join(given, ""))
	}
	return values, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("larger than %d KiB", maxFileSize>>10)
	}
	return []byte(lineEnds.Replace(string(text))), err
}

// syntaxError stands in for the parser's own error, which quotes a line that may hold the token.
func syntaxError(text []byte) error {
	const expected = "expected [section], KEY=value or a comment"
	for i, line := range bytes.Split(text, []byte("\n")) {
		if _, err := ini.LoadSources(dialect, line); err != nil {
			return fmt.Errorf("line %d: %s", i+1, expected)
		}
	}
	return errors.New(expected)
}
