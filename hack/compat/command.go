package main

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/klog/v2"
)

// These match the help that pflag and cobra print.
var (
	flagLine     = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w.-]+)`)
	commandsPart = regexp.MustCompile(`(?m)^Available Commands:\n(?:  .*\n)+`)
	commandLine  = regexp.MustCompile(`(?m)^  ([\w-]+)`)
	aliasesPart  = regexp.MustCompile(`(?m)^Aliases:\n  [\w-]+, (.*)`)
	unknownFlag  = regexp.MustCompile(`unknown (shorthand )?flag`)
)

// A command is a built program, or one of its subcommands. It is only ever run with --help.
type command struct {
	program string
	words   []string
}

// help is what a command's --help lists.
type help struct{ flags, subcommands, aliases []string }

func (c command) String() string {
	return strings.Join(append([]string{filepath.Base(c.program)}, c.words...), " ")
}

func (c command) sub(name string) command {
	return command{c.program, append(slices.Clone(c.words), name)}
}

func (c command) help(ctx context.Context) (help, error) {
	output, err := c.run(ctx, "--help")
	if err != nil {
		return help{}, fmt.Errorf("%s --help: %w\n%s", c, err, output)
	}
	h := help{flags: captures(flagLine, output), subcommands: captures(commandLine, commandsPart.FindString(output))}
	if aliases := aliasesPart.FindStringSubmatch(output); aliases != nil {
		h.aliases = strings.Split(aliases[1], ", ")
	}
	// The agent has no cobra: it names its subcommand in a line of usage.
	usageLine := regexp.MustCompile(`(?m)^  ` + regexp.QuoteMeta(c.String()) + ` ([a-z][\w-]*) \[flags]`)
	h.subcommands = append(h.subcommands, captures(usageLine, output)...)
	return h, nil
}

// accepts reports whether the command knows a flag. It passes --help twice, since a flag that needs a value
// consumes the first.
func (c command) accepts(ctx context.Context, flag string) bool {
	output, _ := c.run(ctx, flag, "--help", "--help")
	return !unknownFlag.MatchString(output)
}

// hiddenFlags returns the flags of klog that a program takes and does not list.
func (c command) hiddenFlags(ctx context.Context, listed help) []string {
	if len(c.words) > 0 {
		return nil
	}
	var hidden []string
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	logging.VisitAll(func(f *flag.Flag) {
		if name := "--" + f.Name; !slices.Contains(listed.flags, name) && c.accepts(ctx, name) {
			hidden = append(hidden, name)
		}
	})
	return hidden
}

func (c command) run(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, c.program, slices.Concat(c.words, args)...).CombinedOutput()
	return string(output), err
}

// captures returns what the groups of a pattern match, throughout a text.
func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1:]...)
	}
	return slices.DeleteFunc(found, func(group string) bool { return group == "" })
}
