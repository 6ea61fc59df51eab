package testhost

import (
	"context"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// StartReleasedAgent is StartAgent with the agent of the latest release, which `make released` provides.
func (h *Host) StartReleasedAgent(ctx context.Context, bootstrapKubeconfig []byte, args ...string) error {
	return h.startAgent(ctx, tools.ReleasedHostAgent, bootstrapKubeconfig, args)
}

// CopyReleasedAgent puts that agent on the host, and does not start it.
func (h *Host) CopyReleasedAgent(ctx context.Context, path string) error {
	return h.copyTool(ctx, tools.ReleasedHostAgent, path)
}

// UpgradeAgent restarts the agent's service with this checkout's agent. Its flags and files stay.
func (h *Host) UpgradeAgent(ctx context.Context) error {
	return h.replaceAgent(ctx, tools.HostAgent)
}

// RollBackAgent restarts the agent's service with the agent of the latest release. Its flags and files stay.
func (h *Host) RollBackAgent(ctx context.Context) error {
	return h.replaceAgent(ctx, tools.ReleasedHostAgent)
}

func (h *Host) replaceAgent(ctx context.Context, agent tools.Tool) error {
	if err := h.copyTool(ctx, agent, agentProgram); err != nil {
		return err
	}
	_, err := h.Exec(ctx, "systemctl", "restart", AgentUnit)
	return err
}
