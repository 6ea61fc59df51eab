package nodegroup

import (
	"fmt"
	"slices"
	"strconv"
)

// Severity says what became of a finding.
type Severity string

// The severities.
const (
	// Corrected means that the object was changed.
	Corrected Severity = "mended"
	// Warning means that the object is admitted as it is, and will not do all that was meant.
	Warning Severity = "warning"
	// Refused means that the request must not be admitted. A fault that is already stored is a Warning.
	Refused Severity = "refused"
)

// Rule names one check. The names are stable: they are the reasons of events.
type Rule string

// Mistakes that are corrected.
const (
	WrongKey        Rule = "WrongKey"
	MisplacedKey    Rule = "MisplacedKey"
	WithdrawnKey    Rule = "WithdrawnKey"
	UntidyValue     Rule = "UntidyValue"
	WideSelector    Rule = "WideSelector"
	OwnerWithoutUID Rule = "OwnerWithoutUID"
)

// Mistakes that are refused.
const (
	ConflictingKeys    Rule = "ConflictingKeys"
	BadBound           Rule = "BadBound"
	CrossedBounds      Rule = "CrossedBounds"
	MinWithoutMax      Rule = "MinWithoutMax"
	ReplicasWithBounds Rule = "ReplicasWithBounds"
	BadQuantity        Rule = "BadQuantity"
	BadCount           Rule = "BadCount"
	BadLabel           Rule = "BadLabel"
	BadTaint           Rule = "BadTaint"
	BadVolumeLimit     Rule = "BadVolumeLimit"
	BadOption          Rule = "BadOption"
	BadReserve         Rule = "BadReserve"
	TooLarge           Rule = "TooLarge"
	PoolExhausted      Rule = "PoolExhausted"
)

// What is legal but will not work.
const (
	UnknownKey                 Rule = "UnknownKey"
	NoCapacity                 Rule = "NoCapacity"
	UnverifiedCapacity         Rule = "UnverifiedCapacity"
	UnverifiedPlatform         Rule = "UnverifiedPlatform"
	ZeroCapacity               Rule = "ZeroCapacity"
	NotBytes                   Rule = "NotBytes"
	GPUCountWithoutType        Rule = "GPUCountWithoutType"
	GPUTypeNotResource         Rule = "GPUTypeNotResource"
	ReserveTooLarge            Rule = "ReserveTooLarge"
	EmptyPool                  Rule = "EmptyPool"
	MixedArchitectures         Rule = "MixedArchitectures"
	MixedShapes                Rule = "MixedShapes"
	CardsUnused                Rule = "CardsUnused"
	UnmarkedStartupTaint       Rule = "UnmarkedStartupTaint"
	AcceleratorLabelUnresolved Rule = "AcceleratorLabelUnresolved"
	NotOnNode                  Rule = "NotOnNode"
	NotTold                    Rule = "NotTold"
	NoAcceleratorLabel         Rule = "NoAcceleratorLabel"
	ReplicasInManifest         Rule = "ReplicasInManifest"
	MaxBelowReplicas           Rule = "MaxBelowReplicas"
	BelowMinSize               Rule = "BelowMinSize"
	RolloutNeedsHost           Rule = "RolloutNeedsHost"
	KubeletNotUpgraded         Rule = "KubeletNotUpgraded"
	ShortOfHosts               Rule = "ShortOfHosts"
)

// Finding is one thing that a rule has to say.
type Finding struct {
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	// Worker is the ID of the worker that it is about, in a Cluster or a ClusterClass.
	Worker string `json:"worker,omitempty"`
	// Key is an annotation's key as the user wrote it, or the path of a field.
	Key string `json:"key"`
	// RenamedTo is the key that the autoscaler reads, for WrongKey and MisplacedKey.
	RenamedTo string `json:"renamedTo,omitempty"`
	// Message does not repeat Key.
	Message string `json:"message"`
}

func (f Finding) String() string {
	if f.Worker != "" {
		return f.Worker + ": " + f.Key + ": " + f.Message
	}
	return f.Key + ": " + f.Message
}

// Findings are in the order in which the rules ran, which is the same for the same input.
type Findings []Finding

// With returns the findings of one severity.
func (f Findings) With(severity Severity) Findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding Finding) bool { return finding.Severity != severity })
}

// Strings returns a line for each finding.
func (f Findings) Strings() []string {
	lines := make([]string, 0, len(f))
	for _, finding := range f {
		lines = append(lines, finding.String())
	}
	return lines
}

func (f *Findings) add(rule Rule, severity Severity, key, message string) {
	*f = append(*f, Finding{Rule: rule, Severity: severity, Key: key, Message: message})
}

// quote shows a value in a message, which must stay on one line and fit in an event.
func quote(value string) string {
	const longest = 120
	if len([]rune(value)) > longest {
		return fmt.Sprintf("%.*q...", longest, value)
	}
	return strconv.Quote(value)
}
