package join

import (
	"context"
	"fmt"
	"slices"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Run starts kubelet for the host's claim. Given the journal of a join that was cut short, it finishes that.
func Run(ctx context.Context, sys system.System, host *infrav1.ByoHost, secret map[string][]byte, record *journal.Journal) error {
	if mode := host.Spec.JoinMode; mode != infrav1.JoinModeTLSBootstrap {
		return fmt.Errorf("this agent does not know the join mode %q", mode)
	}
	unit, err := sys.Unit(ctx, KubeletUnit)
	if err != nil {
		return err
	}
	in := Input{HostName: host.Name, Claim: *host.Spec.Claim, Secret: secret, Kubelet: findKubelet(sys), NeedsUnit: !unit.Exists}
	if record != nil {
		in.NeedsUnit = slices.ContainsFunc(record.Files, func(file journal.Original) bool { return file.Path == kubeletUnitFile })
	}
	plan, err := NewPlan(in)
	if err != nil {
		return err
	}
	if record == nil {
		if err := preflight(ctx, sys, in, plan); err != nil {
			return err
		}
		if record, err = begin(sys, in.Claim.ID, plan, unit); err != nil {
			return err
		}
	}
	if err := apply(ctx, sys, plan); err != nil {
		return err
	}
	return record.Advance(sys, infrav1.ClaimJoined)
}

// begin stores all that a release needs, before anything is changed.
func begin(sys system.System, claimID string, plan Plan, kubelet system.UnitState) (*journal.Journal, error) {
	record := &journal.Journal{
		ClaimID:         claimID,
		RuntimeEndpoint: plan.RuntimeEndpoint,
		Units:           []journal.Unit{{Name: KubeletUnit, Enabled: kubelet.Enabled}},
	}
	for _, file := range plan.Files {
		if err := record.RecordFile(sys, file.Path); err != nil {
			return nil, err
		}
	}
	for _, tree := range nodeTrees {
		if err := record.RecordTree(sys, tree); err != nil {
			return nil, err
		}
	}
	return record, record.Advance(sys, infrav1.ClaimJoining)
}

func apply(ctx context.Context, sys system.System, plan Plan) error {
	for _, file := range plan.Files {
		if err := system.WriteFile(sys, file.Path, file.Content, file.Mode); err != nil {
			return err
		}
	}
	if err := sys.SetUnitEnabled(ctx, KubeletUnit, true); err != nil {
		return fmt.Errorf("enabling kubelet: %w", err)
	}
	if err := sys.ReloadUnits(ctx); err != nil {
		return err
	}
	return sys.RestartUnit(ctx, KubeletUnit)
}
