package inventory

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
)

const trustStore = "/etc/ssl/certs/ca-certificates.crt"

var versionPattern = regexp.MustCompile(`v\d+\.\d+\.\d+`)

// KubeletVersion returns the version of the host's kubelet, or nothing if it has none that runs.
func KubeletVersion(ctx context.Context, sys system.System) string {
	output, _ := system.Run(ctx, sys, "kubelet", "--version")
	return versionPattern.FindString(output)
}

// GPUSoftware says which of the software that the host's cards need is there.
func GPUSoftware(sys system.System) infrav1.GPUSoftware {
	capacity, _ := Capacity(sys) // A host that cannot be read has no cards.
	vendor := accelerator.Of(accelerator.Main(capacity))
	if vendor == nil {
		return infrav1.GPUSoftware{}
	}
	return infrav1.GPUSoftware{
		DriverLoaded: slices.ContainsFunc(vendor.Modules, func(module string) bool { return system.Exists(sys, "/sys/module/"+module) }),
		RuntimeInstalled: vendor.Runtime != "" &&
			(system.FindProgram(sys, vendor.Runtime) != "" || system.Exists(sys, path.Join(vendor.OperatorFolder, vendor.Runtime))),
	}
}

// TrustStore finds the harm that one earlier BYOH agent did: it replaced the system's CAs with the cluster's.
func TrustStore(sys system.System) infrav1.Condition {
	if strings.Count(read(sys.Path(trustStore)), "BEGIN CERTIFICATE") == 1 {
		return infrav1.FalseCondition(infrav1.TrustStoreIntactCondition, infrav1.TrustStoreOverwrittenReason,
			trustStore+" holds a single CA, as if an earlier agent overwrote it; run update-ca-certificates --fresh on the host")
	}
	return infrav1.TrueCondition(infrav1.TrustStoreIntactCondition, infrav1.TrustStoreIntactReason)
}
