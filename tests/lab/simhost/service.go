package simhost

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/fromzero-dev/fromzero/hostagent/service"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// CrashingAgent is the content of a program that tells its version, and ends as soon as it is started as a service.
// Any other content is the real agent.
const CrashingAgent = "crashes"

var rollbackDelay = regexp.MustCompile(`sleep (\d+)`)

func (h *Host) installService() error {
	h.programs["byoh-hostagent.next"] = func(context.Context, system.Command) (string, error) { return "", nil }
	return errors.Join(h.WriteFile(service.Program, "the first"), h.WriteFile("/etc/systemd/system/"+service.Unit, ""))
}

// restartService is called by the agent that it ends, so it cannot wait for that.
func (h *Host) restartService() {
	go func() {
		h.StopAgent()
		if program, _ := os.ReadFile(h.Path(service.Program)); string(program) != CrashingAgent {
			h.StartAgent(nil)
		}
	}()
}

// startRollback does what the unit's shell command does. That itself runs on the real test hosts.
func (h *Host) startRollback() error {
	unit, err := os.ReadFile(h.Path("/etc/systemd/system/" + service.RollbackUnit))
	if err != nil {
		return err
	}
	seconds, err := strconv.Atoi(string(rollbackDelay.FindSubmatch(unit)[1]))
	time.AfterFunc(time.Duration(seconds)*time.Second, func() {
		if os.Rename(h.Path(service.PreviousProgram), h.Path(service.Program)) == nil {
			h.restartService()
		}
	})
	return err
}
