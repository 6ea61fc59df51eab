//go:build e2e

package manual_test

import (
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/suite"
)

// A step is a page's shell block, or one command of a console block with what that prints.
type step struct {
	script string
	// shows are the words of the printed output that do not depend on the machine or the time.
	shows []string
	// notRun is the page's reason, if it gives one.
	notRun string
}

var (
	block = regexp.MustCompile("(?s)(?:<!-- Not run by the tests: ([^\n]*) -->\n)?```(sh|console)\n(.*?)```")
	// steady matches a heading, a state, or a setting with its value.
	steady = regexp.MustCompile(`^([A-Za-z/-]+|\w+=\w+)$`)
)

func stepsOf(page string) (steps []step) {
	GinkgoHelper()
	for _, match := range block.FindAllStringSubmatch(string(suite.Must(os.ReadFile("../../../docs/"+page))), -1) {
		if match[2] == "sh" {
			steps = append(steps, step{script: match[3], notRun: match[1]})
			continue
		}
		for line := range strings.Lines(match[3]) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				steps = append(steps, step{script: command, notRun: match[1]})
				continue
			}
			for word := range strings.FieldsSeq(line) {
				if last := &steps[len(steps)-1]; steady.MatchString(word) {
					last.shows = append(last.shows, word)
				}
			}
		}
	}
	Expect(steps).NotTo(BeEmpty())
	return steps
}
