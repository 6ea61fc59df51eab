package process

import (
	"fmt"
	"os/exec"
	"strings"
)

// Output runs a command to its end. An error names the command and quotes its stderr.
func Output(cmd *exec.Cmd) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(errOut.String()))
	}
	return out.String(), errOut.String(), err
}
