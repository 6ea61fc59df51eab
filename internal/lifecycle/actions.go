package lifecycle

// Action is one thing for a reconciler to do. The ByoMachine reconciler acts while a machine holds the claim or
// has no host, and the ByoHost reconciler otherwise.
type Action string

// The actions, in the order in which a claim meets them.
const (
	NoAction Action = ""

	ClaimHost   Action = "ClaimHost"
	CancelClaim Action = "CancelClaim"
	AdoptHost   Action = "AdoptHost"
	RecordHost  Action = "RecordHost"

	OfferCredentials Action = "OfferCredentials"
	FinishJoin       Action = "FinishJoin"
	ReconcileNode    Action = "ReconcileNode"
	ConfirmGPUs      Action = "ConfirmGPUs"
	FlagGPUs         Action = "FlagGPUs"

	SetHostAside        Action = "SetHostAside"
	DrainAndRelease     Action = "DrainAndRelease"
	Release             Action = "Release"
	ReleaseEarlierClaim Action = "ReleaseEarlierClaim"
	Withdraw            Action = "Withdraw"
	RevokeCredentials   Action = "RevokeCredentials"
	DeleteNode          Action = "DeleteNode"
	RemoveFinalizer     Action = "RemoveFinalizer"
	FreeHost            Action = "FreeHost"
	ClearSetAside       Action = "ClearSetAside"

	// These are the power reconciler's.
	BeginPowerOff Action = "BeginPowerOff"
	ShutDown      Action = "ShutDown"
	ForceOff      Action = "ForceOff"
	BeginPowerOn  Action = "BeginPowerOn"
	PowerOn       Action = "PowerOn"
	RecordPowerOn Action = "RecordPowerOn"
)

// Irreversible reports whether the action cannot be undone, and so must not rest on a cache.
func (a Action) Irreversible() bool {
	switch a {
	case SetHostAside, DrainAndRelease, Release, ReleaseEarlierClaim, DeleteNode, RemoveFinalizer, FreeHost, ShutDown, ForceOff:
		return true
	default:
		return false
	}
}
